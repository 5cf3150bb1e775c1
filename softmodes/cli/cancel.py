"""Stop the run that is writing a store, and cancel its batch jobs. Finished work is kept."""

import argparse
from contextlib import suppress

from softmodes.cli import DONE
from softmodes.errors import InputError
from softmodes.store.completion import GO_ON, Completion
from softmodes.store.location import writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE")


def main(arguments: argparse.Namespace) -> int:
    from softmodes.jobs.cancelling import cancel
    from softmodes.store.counts import count_statuses
    from softmodes.store.reader import Store

    was_running, jobs = cancel(writable(arguments.store))
    if jobs:
        noun = "jobs" if len(jobs) > 1 else "job"
        print(f"Cancelled {noun} {', '.join(jobs)}.")
    if was_running or jobs:
        print("The run has stopped. Finished work is kept.")
    else:
        print("Nothing is running or queued for this store.")
    with suppress(InputError):  # A store that cannot be read can still be stopped.
        run = Completion.of(count_statuses(Store(arguments.store)))
        if run.pending:
            print(f"The run is {run.percent}% done: {GO_ON}.")
    return DONE
