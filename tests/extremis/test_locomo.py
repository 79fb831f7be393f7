import pytest

import lab
from experiments.bench._worker import INSTALLED
from experiments.bench.locomo import through_api


@pytest.mark.slow
@pytest.mark.parametrize("source", ["sample", pytest.param("locomo", marks=pytest.mark.real_data)])
def test_turn_by_turn_it_recalls_as_well_as_the_default_experiment(source, tmp_path):
    data = lab.load(source)
    experiment = lab.compare({"default": "default"}, data, metrics=["recall@10"]).table()
    served = through_api("lab.extremis", INSTALLED, data, tmp_path)
    assert served["recall@10"] == pytest.approx(experiment["recall@10"].item(), abs=0.02)
