"""Runs on a real Slurm that has limits for each user, and a second cluster."""

import os
import signal

import pytest

from softmodes.cli import main
from softmodes.cli.status import read_status
from tests.jobs.runs import CLUSTER, Run, batch_system, output
from tests.studies import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def slurm():
    programs = ["munged", "slurmctld", "slurmd", "sbatch", "slurmdbd", "mariadbd"]
    with batch_system("slurm", programs, ACCOUNTING="1") as folder:
        yield f"{folder}/slurm.conf"


@pytest.fixture
def run(slurm, tmp_path, shared_store, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", slurm)
    yield Run(tmp_path, shared_store, queue)
    for cluster in ("local", "other"):
        output("scancel", f"--clusters={cluster}", "--partition=batch")
    wait_until(lambda: not queue(), 30)


def queue(form="%i"):
    return output("squeue", "--noheader", "--clusters=all", f"--format={form}").split()


def quality(name, *limits):
    """A cluster file whose jobs have a new quality of service."""
    output("sacctmgr", "--immediate", "add", "qos", name, *limits)
    output("sacctmgr", "--immediate", "modify", "user", "root", "set", f"qos+={name}")
    wait_until(lambda: f"QOS={name}(" in output("scontrol", "show", "assoc_mgr", "flags=qos"))
    return CLUSTER + f'directives = ["--qos={name}"]\n'


@pytest.mark.parametrize("way", ["directive", "variable"])
def test_jobs_on_another_cluster_are_seen_and_cancelled_from_any_shell(run, monkeypatch, way):
    with monkeypatch.context() as patch:
        cluster = CLUSTER
        if way == "variable":
            patch.setenv("SLURM_CLUSTERS", "other")
        else:
            cluster += 'directives = ["--clusters=other"]'
        assert main(run.arguments("submit", cluster)) == 0
    run.wait_for_first_robot()
    assert [job["state"] for job in read_status(run.store)["jobs"]] == ["RUNNING", "PENDING", "RUNNING"]
    assert (output("squeue", "--noheader"), len(queue())) == ("", 3)
    assert (main(["cancel", str(run.store)]), queue()) == (0, [])


@pytest.mark.parametrize(("name", "flags"), [("waits", []), ("denies", ["Flags=DenyOnLimit"])])
def test_the_default_driver_fits_its_quality_of_service(run, name, flags):
    assert main(run.arguments("submit", quality(name, "MaxWall=30", *flags))) == 0
    run.wait_for(lambda: run.jobs("driver") and run.jobs("worker"))
    assert sorted(queue("%l")) == ["10:00", "30:00", "30:00"]
    assert main(["cancel", str(run.store)]) == 0


def test_the_default_driver_fits_its_users_limit(run):
    limit = ["sacctmgr", "--immediate", "modify", "user", "root", "set"]
    output(*limit, "MaxWall=25")
    try:
        assert main(run.arguments("submit")) == 0
        # A successor is shortened just after it is queued, and that is done before a worker is sent.
        run.wait_for(lambda: run.jobs("driver") and run.jobs("worker"))
        assert 10 <= max(int(clock.removesuffix(":00")) for clock in queue("%l")) <= 25
        assert main(["cancel", str(run.store)]) == 0
    finally:
        output(*limit, "MaxWall=-1")


def test_with_room_for_two_jobs_one_is_a_worker_and_the_chain_goes_on(run):
    assert main(run.arguments("submit", quality("two", "MaxSubmitJobsPerUser=2"))) == 0
    run.wait_for_first_robot()
    os.kill(read_status(run.store)["writer"]["pid"], signal.SIGTERM)
    run.wait_for(lambda: "goes on" in run.logs())
    run.wait_for_the_end()
