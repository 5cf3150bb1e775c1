"""Options that several commands take."""

import argparse


def add_select(parser: argparse.ArgumentParser, meaning: str) -> None:
    """`--select`, which `results.picking.pick_robots` reads."""
    parser.add_argument("--select", metavar="KEY=VALUE", nargs="+", action="extend", default=[], help=meaning)
