"""A generator never repeats itself without saying so."""

import multiprocessing
import os
import pickle

import pytest
import randjit as rj

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
FORK = multiprocessing.get_context("fork")


def draws(rng, count=100):
    return [int(rj.bits(rng, dtype="u64")) for _ in range(count)]


@pytest.mark.parametrize("seed", [42, rj.key(1).fold_in("x")])
def test_children_share_no_draws(seed):
    parent = rj.Generator(seed)
    children = [rj.Generator(parent.next_key()) for _ in range(4)]
    children += [rj.Generator(pickle.loads(pickle.dumps(parent.next_key()))) for _ in range(2)]
    children += [*parent.spawn(2), *parent.spawn(2), *children[0].spawn(2), parent]
    assert len({value for child in children for value in draws(child)}) == 100 * len(children)


def test_spawning_is_reproducible_and_survives_saving():
    first, second = rj.Generator(7).spawn(3), rj.Generator(7).spawn(2)
    assert draws(first[1], 3) == draws(rj.Generator.restore(second[1].save()), 3)
    with pytest.raises(ValueError, match="n is -1"):
        first[0].spawn(-1)


def test_no_seed_means_entropy():
    assert len({rj.key() for _ in range(50)} | {rj.Generator().key for _ in range(50)}) == 100


def start_drawing(rng, results, may_end):
    def work():
        try:
            results.put(draws(rng, 4))
        except ValueError as error:
            results.put(str(error))
        may_end.wait()

    process = FORK.Process(target=work)
    process.start()
    return process


def test_two_forked_workers_cannot_both_draw():
    rng, results, may_end = rj.Generator(3), FORK.SimpleQueue(), FORK.Event()
    first = start_drawing(rng, results, may_end)
    assert results.get() == draws(rj.Generator(3), 4)
    second = start_drawing(rng, results, may_end)
    refusal = results.get()
    with pytest.raises(ValueError, match="spawn"):
        draws(rng, 1)
    may_end.set()
    first.join()
    second.join()
    assert "spawn" in refusal


def test_workers_of_one_epoch_after_another_continue_the_sequence():
    rng, results, may_end = rj.Generator(3), FORK.SimpleQueue(), FORK.Event()
    may_end.set()
    seen = draws(rng, 2)
    for _ in range(3):
        start_drawing(rng, results, may_end).join()
        seen += results.get()
    assert seen + draws(rng, 2) == draws(rj.Generator(3), 16)


def test_generators_made_after_a_fork_are_apart():
    rng = rj.Generator(3)
    if (child := os.fork()) == 0:
        draws(rj.Generator(5), 9)
        os._exit(0)
    later = rj.Generator(5)
    os.waitpid(child, 0)
    assert rng.calls == later.calls == 0


def test_one_generator_cannot_be_sent_to_several_tasks():
    rng = rj.Generator(3)
    with FORK.Pool(2) as pool:
        assert len({tuple(each) for each in pool.map(draws, rng.spawn(4), 1)}) == 4
        with pytest.raises(ValueError, match="spawn"):
            pool.map(draws, [rng] * 2, 1)
