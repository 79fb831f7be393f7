import pytest

from lab.errors import InputError
from lab.experiment.spec.datasets import dataset_entry, load_datasets


def sampled(size):
    return load_datasets([{"source": "sample", "sample": size}], None)["sample"]


def test_a_sample_is_fixed_and_lies_within_a_larger_one():
    small, large = sampled(5), sampled(20)
    assert (len(small.questions), len(large.questions)) == (5, 20)
    assert set(small.questions["question"]) < set(large.questions["question"])
    assert small.checksum != large.checksum
    assert load_datasets([dataset_entry(small)], None)["sample"].checksum == small.checksum


@pytest.mark.parametrize("size", [0, 0.5, "5", True])
def test_a_sample_is_a_number_of_questions(size):
    with pytest.raises(InputError, match="number of questions"):
        sampled(size)
