"""Write one HTML file that opens offline: the recommendation, figures, failures and the study."""

import argparse

from softmodes.cli import DONE
from softmodes.cli.options import add_select
from softmodes.cli.rank import add_criteria, given_criteria


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE", help="a folder, or a URL such as s3://bucket/results.zarr")
    parser.add_argument("-o", "--output", metavar="FILE.html", required=True)
    add_criteria(parser)
    add_select(parser, 'only these robots of a sweep, such as "length=30 cm"')


def main(arguments: argparse.Namespace) -> int:
    from softmodes.choice.criteria import read_criteria
    from softmodes.report.page import render
    from softmodes.report.whole_file import check_suffix, replacing
    from softmodes.results.picking import pick_robots
    from softmodes.results.selection import Selection
    from softmodes.store.inspection import inspect
    from softmodes.store.reader import Store

    store = Store(arguments.store)
    store.warn(inspect(store).faults)
    check_suffix(arguments.output, (".html", ".htm"))
    selection = Selection(pick_robots(store.dataset(), arguments.select))
    criteria = read_criteria(selection, **given_criteria(arguments))
    with replacing(arguments.output) as draft:
        page, lines = render(store, selection, criteria)
        draft.write_text(page, encoding="utf-8", errors="replace")
    print(*lines, f"Wrote {arguments.output}.", sep="\n")
    return DONE
