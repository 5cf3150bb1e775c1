"""One driver feeds many workers only if nearly all cheap robots are sent whole."""

from types import SimpleNamespace

from softmodes.store.creation import ensure_store
from softmodes.store.writer import Writer
from softmodes.study import read_study
from softmodes.sweep.packing import Packer
from softmodes.sweep.plan import Options, Plan
from tests.studies import swept, write


def test_every_robot_goes_whole_once_the_first_one_s_branches_are_timed(tmp_path):
    study = read_study(write(tmp_path, swept(300)))
    with Writer(ensure_store(tmp_path / "results.zarr", study)) as writer:
        plan = Plan(writer, Options())
        packer = Packer(plan)
        packer.threads = 80
        plan.open_next()
        assert packer.batch_size() == 0
        while task := packer.next_task(must_be_full=False):
            for item in task.items:
                packer.learn(item, 0.01)
        # A batch whose robots have no energy takes no time.
        packer.learn_batch(SimpleNamespace(seconds=0.0, rows=SimpleNamespace(points=[0])))
        whole = []
        while batch := plan.take_batch(packer.batch_size()):
            whole += batch.robots
    assert whole == list(range(1, 300))
