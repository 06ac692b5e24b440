import numpy as np

from fastvec._kernels.search import Ledger


def test_the_ledger_matches_a_dict_as_it_grows_and_shrinks():
    random, ledger, model = np.random.default_rng(0), Ledger(None), {}
    every = np.concatenate([np.arange(10_000), np.arange(1, 10_000) << 48, [2**63 - 1]])
    for step, removed in enumerate([1, 0, 0, 0.3, 0.5, 0.9, 1, 1, 1, 1, 0.2]):
        ids = random.permutation(every)[:12_000]
        places = np.where(random.random(len(ids)) < removed, -1, random.integers(2**62, size=len(ids)))
        ledger.commit(ids, places, step)
        model.update(zip(ids.tolist(), places.tolist(), strict=True))
        found, state = ledger.find(every)
        assert found.tolist() == [model.get(i, -1) for i in every.tolist()] and state == step
