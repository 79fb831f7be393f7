"""Reads an API's `pipeline=` and `ranker=`. Steps, and with them pandas, load only if given."""

import logging
from typing import Any

from lab.engine import resolve_ranker
from lab.engine.serving import Serving
from lab.engine.write.policy import WritePolicy
from lab.errors import InputError
from lab.models.encoder import Encoder
from lab.ranking.weights import shipped


def encoder_named_by(pipeline: Any) -> Any:
    """Gives the encoder that a pipeline's steps name, or None. It serves if the user names none."""
    if pipeline is None:
        return None
    from lab.steps.core.spec import from_spec

    named = (step.settings.get("encoder") for step in from_spec(pipeline).steps)
    return next((encoder for encoder in named if encoder is not None), None)


def open_serving(pipeline: Any, ranker: Any, encoder: Encoder, policy: WritePolicy) -> Serving:
    """Gives what a store with this `encoder` serves. With no pipeline, it writes by `policy`."""
    if pipeline is not None and ranker is not None:
        raise InputError("pipeline= includes its ranking. Leave out either it or ranker=.")
    if pipeline is None and (ranker is None or isinstance(ranker, str)):
        is_default = ranker in (None, "default", "best")
        for caveat in shipped(encoder.name).caveats(encoder.name) if is_default else ():
            logging.getLogger(__name__).warning("The default ranker: %s.", caveat)
        return Serving(policy, (), resolve_ranker(ranker), abstains=is_default)
    from lab.steps.core.step import Step
    from lab.steps.serve.sorting import as_ranker, serve

    if pipeline is not None:
        return serve(pipeline, encoder)
    ranker = as_ranker(ranker, encoder) if isinstance(ranker, Step) else resolve_ranker(ranker)
    return Serving(policy, (), ranker)
