"""How a taxonomy's time and memory grow with the rows. The data folder is not read."""

from harness import in_child, parse_arguments, peak_gigabytes, timed, write_table

from skhier import CMHHC, Taxonomy
from skhier.datasets import make_nested_views

SIZES = (10_000, 100_000, 1_000_000)


def measure(n_rows):
    """Return the seconds of each step, with the process's peak GB so far."""
    n_new = n_rows // 10
    views = make_nested_views(n_rows + n_new, n_features=64, random_state=0)[0]
    Taxonomy().fit(views[:1500]).update(views[1500:2000])  # loads the libraries and the kernels
    old, new, taxonomy = views[:-n_new], views[-n_new:], Taxonomy()

    def run(*call):
        return f"{timed(*call)[1]:.1f} s, {peak_gigabytes():.1f} GB"

    fits = [run(CMHHC(random_state=0).fit, old), run(taxonomy.fit, old)]
    return [*fits, run(taxonomy.place, new), run(taxonomy.update, new), run(taxonomy.to_html)]


if __name__ == "__main__":
    parse_arguments(__doc__, ["growth"])
    header = ["rows", "the tree alone", "`fit`", "`place`", "`update`", "`to_html`"]
    write_table("growth", header, [[f"{n:,}", *in_child(measure, n)] for n in SIZES])
