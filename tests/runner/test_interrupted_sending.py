import _thread
import signal
import time
from concurrent.futures import Executor, Future

import pytest

import jaxbandit as jb


def test_ctrl_c_while_a_task_is_being_sent_still_cancels_it():
    sent = []

    class Interrupted(Executor):
        def submit(self, work):
            sent.append(Future())
            _thread.interrupt_main()
            time.sleep(0.05)
            return sent[-1]

    bandit, handler = jb.bandits.Bernoulli([0.6, 0.5]), signal.default_int_handler
    before = signal.signal(signal.SIGINT, handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            jb.simulate(bandit, jb.policies.UCB1(), 10, 8, device="cpu", executor=Interrupted())
    finally:
        signal.signal(signal.SIGINT, before)
    assert [future.cancelled() for future in sent] == [True]
