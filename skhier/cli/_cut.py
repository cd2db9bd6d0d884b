"""Cut a saved tree into groups."""

import sys
from argparse import Namespace

from .. import Dendrogram
from ._options import LABELS_HELP, Parser, add_result, as_count, as_path
from ._output import Output, write_stdout, write_table
from ._report import format_scores, say
from ._saved import find_saved, read_result
from ._writers import format_groups


def add_options(parser: Parser) -> None:
    """Add the options of ``skhier cut``."""
    add_result(parser)
    where = parser.add_mutually_exclusive_group(required=True).add_argument
    where(
        "-k",
        "--clusters",
        type=lambda text: [as_count(part.strip()) for part in text.split(",")],
        metavar="K[,K...]",
        help="numbers of groups, or auto",
    )
    where("--height", type=float, help="keep the merges at or below this height")
    parser.add_argument("--labels", help=f"{LABELS_HELP}; prints the purity and each cut's ARI")
    parser.add_argument("-o", "--out", type=as_path, help="CSV file (default: standard output)")


def run(arguments: Namespace) -> None:
    """Write each row's group at one or more cuts."""
    file, out = find_saved(arguments.result), arguments.out
    output = out and Output(out.parent, [out.name], arguments, file)
    model, tree, target = read_result(file, arguments)
    if arguments.height is not None:
        groups = {"group": tree.cut(height=arguments.height)}
    else:
        is_level = getattr(model, "n_clusters", None) == "auto"  # which need be no straight cut
        cuts = [
            model.labels_ if k == "auto" and is_level else tree.cut(count_groups(tree, k))
            for k in arguments.clusters
        ]
        groups = {f"group_{cut.max() + 1}" if cuts[1:] else "group": cut for cut in cuts}
    scores = "" if target is None else format_scores(tree, target, groups)
    if output:
        say(f"Cut into {', '.join(str(cut.max() + 1) for cut in groups.values())} groups.")
    write_table(format_groups(tree, groups), output)
    (write_stdout if output else sys.stderr.write)(scores)


def count_groups(tree: Dendrogram, count: int | str) -> int:
    """The number of groups that ``--clusters`` asks of this tree."""
    if count != "auto" and int(count) > tree.n_leaves:
        raise ValueError(f"--clusters is {count}, but the tree has {tree.n_leaves} leaves.")
    return int(tree.rank_cuts(1)[0] if count == "auto" else count)
