"""Matrices between bags, against naive sums."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, directed_hausdorff

import distkern as dk
from support import UNIT, naive_gram, normal_bags

BAGS = normal_bags([1, 7, 63, 65, 300])


@pytest.mark.parametrize("dim", [1, 3, 17, 33, 257, 700])
def test_the_gram_is_the_naive_sum(dim):
    bags, kernel = normal_bags([1, 7, 63, 65], dim), dk.Kernel.gaussian(dim**0.5)
    expected = naive_gram(bags, bandwidth=dim**0.5)
    assert_allclose(dk.gram(bags, kernel=kernel), expected, atol=2e-6)
    assert_allclose(dk.gram(bags, kernel=kernel, precision="double"), expected, atol=1e-12)
    assert_allclose(dk.gram(bags[:2], bags[1:], kernel=kernel), expected[:2, 1:], atol=2e-6)
    assert_allclose(dk.self_terms(bags, kernel=kernel), expected.diagonal(), atol=2e-6)


def test_far_points_stay_within_the_contract():
    for bags in ([bag + 1e6 for bag in BAGS], [*BAGS, np.array([[1e30, 0, 0], [0, 0, 0]])]):
        assert_allclose(dk.gram(bags, kernel=UNIT), naive_gram(bags), atol=2e-6)
    twins = [BAGS[4], BAGS[4].copy(), BAGS[4] + 1e-6]
    assert (dk.distances(twins, kernel=UNIT) < 1e-2).all()


def test_the_energy_distance_is_scipy_s():
    means = np.array([[cdist(a, b).mean() for b in BAGS] for a in BAGS])
    expected = 2 * means - means.diagonal() - means.diagonal()[:, None]
    assert_allclose(dk.distances(BAGS, kernel="energy", squared=True), expected, atol=1e-5)


def test_kernels_add_and_share_a_pass():
    narrow, wide = dk.grams(BAGS, kernels=[UNIT, dk.Kernel.gaussian(3)])
    assert_allclose(wide, naive_gram(BAGS, bandwidth=3), atol=2e-6)
    total = 0.5 * dk.Kernel(UNIT) + "gaussian(3)"
    assert_allclose(dk.gram(BAGS, kernel=total), narrow / 2 + wide, atol=4e-6)
    assert pickle.loads(pickle.dumps(total)) == total != dk.Kernel(UNIT)


def test_a_missing_bandwidth_is_fitted_but_not_to_two_sets():
    assert_array_equal(dk.gram(BAGS), dk.gram(BAGS, kernel=dk.fit_kernel(BAGS)))
    with pytest.raises(ValueError, match="fit_kernel"):
        dk.gram(BAGS, BAGS[:2])
    with pytest.raises(ValueError, match=r"identical|the same"):
        dk.gram([np.ones((5, 2))] * 3)


def test_a_report_says_how_the_work_was_done():
    report = {}
    dk.gram(BAGS, threads=1, instruction_set="portable", report=report)
    assert report["threads"] == 1
    assert (report["instruction_set"], report["route"]) == ("portable", "exact")


def test_gradients_are_finite_differences():
    bags, rng = normal_bags([3, 4, 5]), np.random.default_rng(1)
    step, upstream = [1e-6 * rng.normal(size=bag.shape) for bag in bags], rng.normal(size=(3, 3))
    exact, kernels = {"precision": "double"}, {"inner": UNIT, "outer": "gaussian(0.5)"}

    def change(function):
        ends = ([b + sign * s for b, s in zip(bags, step, strict=True)] for sign in (1, -1))
        return np.subtract(*map(function, ends)) / 2

    found = dk.gram_backward(upstream, bags, kernel=UNIT, **exact)
    expected = change(lambda moved: (upstream * naive_gram(moved)).sum())
    assert_allclose((found * np.concatenate(step)).sum(), expected, rtol=1e-6)
    found = dk.entropy_loss(bags, gradient=True, **kernels, **exact)[1]
    expected = change(lambda moved: dk.entropy_loss(moved, **kernels, **exact))
    assert_allclose((found * np.concatenate(step)).sum(), expected, rtol=1e-5)


def test_diagnostics_describe_the_gram():
    found, gram = dk.diagnostics(BAGS, inner=UNIT), naive_gram(BAGS)
    assert_allclose(found.variance, gram.diagonal().mean() - gram.mean())
    assert_allclose(found.spectrum.sum(), 1)


def test_a_comparison_keeps_what_it_chose():
    def farthest(a, b):
        return max(directed_hausdorff(a, b)[0], directed_hausdorff(b, a)[0])

    expected = [[farthest(a, b) for b in BAGS] for a in BAGS]
    assert_allclose(dk.fit_comparison(BAGS, "hausdorff").distances(BAGS), expected, atol=1e-5)
    sliced = dk.fit_comparison(BAGS, "sliced_wasserstein2", directions=5)
    assert sliced.details.direction_vectors.shape == (5, 3)
    copy = pickle.loads(pickle.dumps(sliced))
    assert_allclose(copy.distances(BAGS[:2], BAGS), sliced.distances(BAGS)[:2], atol=1e-6)


def test_embeddings_approximate_the_gram(tmp_path):
    landmarks = dk.fit_landmarks(BAGS, kernel="gaussian(2)", landmarks=200)
    landmarks.save(tmp_path / "landmarks")
    embedded = dk.load_landmarks(tmp_path / "landmarks").embed(BAGS)
    assert embedded.shape == (5, len(landmarks))
    assert_allclose(embedded @ embedded.T, dk.gram(BAGS, kernel=landmarks.kernel), atol=1e-3)


def test_chunks_merge_into_whole_bags(cells):
    cells["id"], cells["w"] = cells["id"].str[4:].astype(int), np.arange(len(cells)) % 7 + 1
    parts = [cells[:10], cells[10:150], cells[150:]]

    def plain(part):
        return dk.Bags(part, "id", features=["a", "b"])

    def weighted(part):
        bags = dk.Bags(part, "id", features=["a", "b"], weights="w")
        return bags, part.groupby("id")["w"].sum()

    landmarks = dk.fit_landmarks(plain(cells), landmarks=20)
    for load, whole in ((plain, plain(cells)), (weighted, weighted(cells)[0])):
        embeddings, names = landmarks.embed_chunks(parts, load)
        assert names == list(range(16))
        assert_allclose(embeddings, landmarks.embed(whole), atol=1e-5)
    with pytest.raises(ValueError, match="total"):
        landmarks.embed_chunks(weighted(part)[0] for part in parts)


def test_an_encoder_resumes_and_saves(x, tmp_path):
    whole, start = dk.fit_encoder(x, steps=20, hidden=[8]), dk.fit_encoder(x, steps=5, hidden=[8])
    start.save(tmp_path / "encoder")
    encoded = dk.load_encoder(tmp_path / "encoder").resume(x, steps=20).encode(x)
    assert_array_equal(encoded.points, whole.encode(x).points)
    assert_allclose(np.linalg.norm(encoded.points, axis=1), 1, atol=1e-5)
    assert encoded.names == x.names
    assert repr(dk.fit_encoder(x, steps=1, hidden=[])).startswith("Encoder(3 → 10)")


def test_a_table_has_a_vector_for_each_item():
    counts = np.random.default_rng(0).poisson(2, (8, 5)) + 1
    x = dk.count_bags(counts, item_names=list("abcde"))
    encoder, shares = dk.fit_encoder(x, steps=10), counts / counts.sum(axis=1, keepdims=True)
    between = dk.gram(encoder.items, kernel=encoder.kernel)
    assert encoder.items.names == list("abcde")
    found = dk.gram(encoder.encode(x), kernel=encoder.kernel)
    assert_allclose(found, shares @ between @ shares.T, atol=1e-5)
