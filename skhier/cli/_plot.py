"""Draw a saved tree."""

from argparse import Namespace

from ._cut import count_groups
from ._groups import load_coordinates
from ._options import LABELS_HELP, Parser, add_result, as_count, as_path
from ._output import Output
from ._saved import MODEL_FILE, TAXONOMY_FILE, find_saved, read_result
from ._writers import PICTURE_SUFFIXES, check_matplotlib, write_picture


def add_options(parser: Parser) -> None:
    """Add the options of ``skhier plot``."""
    add_result(parser)
    add = parser.add_argument
    add(
        "--kind",
        choices=("dendrogram", "disk", "loss", "map"),
        default="dendrogram",
        help="(default: dendrogram)",
    )
    add("-k", "--clusters", type=as_count, help="colour this many groups (default: as fitted)")
    add("--coordinates", metavar="FILE", help="for the map: two columns (default: a t-SNE)")
    add("--labels", help=f"{LABELS_HELP}; colours by class")
    add(
        "-o",
        "--out",
        type=as_path,
        help=".png, .pdf, .svg, or .html for the explorer (default: KIND.png beside the model)",
    )


def run(arguments: Namespace) -> None:
    """Write a picture, or the explorer."""
    file = find_saved(arguments.result, TAXONOMY_FILE if arguments.kind == "map" else MODEL_FILE)
    path = arguments.out or file.with_name(f"{arguments.kind}.png")
    explorer = path.suffix.lower() == ".html" and arguments.kind == "dendrogram"
    if not explorer:
        if path.suffix.lower() not in PICTURE_SUFFIXES:
            endings = ", ".join(PICTURE_SUFFIXES)
            raise ValueError(f"--out must end in {endings}, or for a dendrogram in .html.")
        check_matplotlib("give an --out that ends in .html")
    output = Output(path.parent, [path.name], arguments, file)
    model, tree, target = read_result(file, arguments)
    if arguments.kind == "loss" and not getattr(model, "loss_curves_", None):
        raise ValueError(f"This {type(model).__name__} has no loss curves; paper and hyphc do.")
    fitted = getattr(model, "n_clusters_", None)
    n_clusters = count_groups(tree, arguments.clusters) if arguments.clusters else fitted
    with output.drafts() as folder:
        draft = folder / path.name
        if explorer:
            tree.to_html(draft, labels=target, n_clusters=n_clusters)
        elif arguments.kind == "map":
            write_picture("data_map", draft, model, load_coordinates(arguments), labels=target)
        elif arguments.kind == "loss":
            write_picture("loss_curves", draft, model)
        else:
            write_picture(arguments.kind, draft, model, labels=target, n_clusters=n_clusters)
