"""Python's part in run.sh."""

import os
import sys
from pathlib import Path

import distkern


def read_cells(path: str) -> dict[str, list[object]]:
    header, *rows = (line.split() for line in Path(path).read_text("utf-8").splitlines())
    return {
        name: [row[index] if index < 2 else float(row[index]) for row in rows]
        for index, name in enumerate(header)
    }


def bags_of(cells: dict[str, list[object]]) -> distkern.Bags:
    return distkern.Bags(cells, bag="bag", features=list(cells)[3:])


action, folder = sys.argv[1:]
os.chdir(folder)
if action == "fit":
    cells = read_cells("../train.txt")
    train = bags_of(cells)
    encoder = distkern.fit_encoder(train, seed=5)
    classifier = distkern.fit_model(train, "status", data=cells, encoder=encoder)
    regression = distkern.fit_model(train, "age", data=cells)
    classifier.save("classifier")
    regression.save("regression")
else:
    classifier, regression = distkern.load_model("classifier"), distkern.load_model("regression")

test = bags_of(read_cells("../test.txt"))
answers = classifier.predict(test), classifier.predict_proba(test)[:, 1], regression.predict(test)
for name, chance, age in zip(*answers, strict=True):
    sys.stdout.buffer.write(f"{name} {chance:.17g} {age:.17g}\n".encode())
