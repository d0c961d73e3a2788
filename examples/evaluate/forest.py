"""scikit-learn's random forest on a folder's own folds or split, for `make evaluate FOREST=1`.

Prints AUC and accuracy, or R squared and RMSE, and then the seconds taken after reading the folder.
The measures are those of measures.rs. The folder has already passed the checks of dataset.rs.
"""

import argparse
import csv
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import r2_score, roc_auc_score, root_mean_squared_error
from sklearn.preprocessing import normalize

TREES = 300
QUANTILES = [0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99]
# Trees grow faster on a dense matrix, unless nearly all of it is zero.
SPARSE_BELOW = 0.02

Row = dict[str, str]
Mask = NDArray[np.bool_]
# A dense or sparse matrix with a row for each bag.
Features = Any


def read_rows(path: Path) -> Iterator[Row]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        lines = ([field.strip() for field in line] for line in csv.reader(file))
        filled = (line for line in lines if any(line))
        header = next(filled)
        # Features may differ in case alone, so a name is lowered only where that is unambiguous.
        lowered = [name.lower() for name in header]
        names = [
            lower if lowered.count(lower) == 1 else name
            for name, lower in zip(header, lowered, strict=True)
        ]
        for line in filled:
            yield {name: field for name, field in zip(names, line, strict=True) if name}


def summaries(path: Path, bags: list[str]) -> Features:
    """Each feature's mean, standard deviation and quantiles."""
    points: dict[str, list[list[float]]] = defaultdict(list)
    for row in read_rows(path):
        bag = row.pop("bag")
        points[bag].append([float(value) for value in row.values()])
    matrices = (np.array(points[bag]) for bag in bags)
    return np.array(
        [np.vstack([x.mean(0), x.std(0), np.quantile(x, QUANTILES, 0)]).ravel() for x in matrices]
    )


def abundances(path: Path, bags: list[str]) -> Features:
    """Each item's share of its bag."""
    row_of = {bag: row for row, bag in enumerate(bags)}
    entries = [(row_of[row["bag"]], row["item"], float(row["count"])) for row in read_rows(path)]
    rows, items, counts = zip(*entries, strict=True)
    columns = np.unique(items, return_inverse=True)[1]
    # The trees take only 32-bit indices.
    shares = normalize(csr_array((counts, np.array([rows, columns], np.int32))), "l1")
    return shares if shares.nnz < SPARSE_BELOW * np.prod(shares.shape) else shares.toarray()


def read_features(folder: Path, bags: list[str]) -> Features:
    if (folder / "counts.csv").exists():
        return abundances(folder / "counts.csv", bags)
    if (folder / "images.u8").exists():
        images = np.fromfile(folder / "images.u8", np.uint8).reshape(len(bags), -1)
        return normalize(images[[int(bag) - 1 for bag in bags]], "l1")
    return summaries(folder / "points.csv", bags)


def read_rounds(rows: list[Row]) -> list[list[Mask]]:
    """The bags that each fold of each round tests. A split is one round with one fold."""
    names = [name for name in rows[0] if name.startswith("fold")]
    if not names:
        return [[np.array([row["split"].lower() == "test" for row in rows])]]
    columns = [np.array([float(row[name]) for row in rows]) for name in names]
    return [[column == fold for fold in np.unique(column)] for column in columns]


def classify(features: Features, labels: NDArray[Any], folds: list[Mask]) -> tuple[float, float]:
    aucs, hits = [], []
    for tested in folds:
        forest = RandomForestClassifier(TREES, random_state=0)
        probabilities = forest.fit(features[~tested], labels[~tested]).predict_proba(
            features[tested]
        )
        hits.append(forest.classes_[probabilities.argmax(1)] == labels[tested])
        by_class = [
            roc_auc_score(members, scores)
            for name, scores in zip(forest.classes_, probabilities.T, strict=True)
            if (members := labels[tested] == name).any() and not members.all()
        ]
        if by_class:
            aucs.append(np.mean(by_class))
    return float(np.mean(aucs)) if aucs else np.nan, float(np.concatenate(hits).mean())


def regress(features: Features, labels: NDArray[Any], folds: list[Mask]) -> tuple[float, float]:
    forest = RandomForestRegressor(TREES, random_state=0)
    predicted = np.concatenate(
        [
            forest.fit(features[~tested], labels[~tested]).predict(features[tested])
            for tested in folds
        ]
    )
    observed = np.concatenate([labels[tested] for tested in folds])
    return r2_score(observed, predicted), root_mean_squared_error(observed, predicted)


def read_labels(rows: list[Row]) -> NDArray[Any]:
    texts = np.array([row["label"] for row in rows])
    try:
        return texts.astype(float)
    except ValueError:
        return texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["classify", "regress"])
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    rows = list(read_rows(arguments.folder / "labels.csv"))
    features = read_features(arguments.folder, [row["bag"] for row in rows])
    labels, validate = read_labels(rows), regress
    if arguments.task == "classify":
        labels, validate = np.unique(labels, return_inverse=True)[1], classify
    start = time.perf_counter()
    measures = np.mean([validate(features, labels, folds) for folds in read_rounds(rows)], axis=0)
    print(*measures, time.perf_counter() - start)


if __name__ == "__main__":
    main()
