"""main_job.py FOLDER: fits, saves, loads and predicts with the package that is installed there."""

import sys
from pathlib import Path

import numpy as np

import distkern

if __name__ == "__main__":
    package = Path(distkern.__file__).resolve().parent
    assert package.is_relative_to(Path(sys.argv[1]).resolve()), package
    assert (package / "py.typed").exists()
    rng, y = np.random.default_rng(0), ["narrow", "wide"] * 15
    x = [rng.normal(size=(80, 3)) * (2 if label == "wide" else 1) for label in y]
    classifier = distkern.BagClassifier().fit(x[:20], y[:20])
    classifier.model_.save("model.safetensors")
    loaded = distkern.load_model("model.safetensors")
    assert loaded.predict(x[20:]).tolist() == y[20:]
    assert (loaded.predict_proba(x[20:]) == classifier.predict_proba(x[20:])).all()
    print(f"distkern {distkern.__version__} ran the main job from {package}")
