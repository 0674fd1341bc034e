import json
import signal

import eights_train
from eights_agents._policy import load_weights
from eights_train._recipe import Stage

TINY = {"steps": 8000, "games": 64, "rollout": 1024, "minibatch": 256, "widths": (16, 16, 8, 8), "checks": 0}


def tiny(name="main", **settings):
    return Stage(name=name, **TINY | settings)


def trained(folder, *stages, specialists=(), cores=1, **options):
    recipe = folder.with_name(f"{folder.name}.json")
    stored = [stage.model_dump(mode="json") for stage in stages]
    recipe.write_text(json.dumps({"stages": stored, "specialists": specialists}))
    return eights_train.train(recipe, out=folder, cores=cores, **options)


def minibatches(folder, stage):
    """Every minibatch that a run of this stage gives its loss."""
    seen = []
    trained(folder, stage, loss=lambda batch: seen.append(batch) or eights_train.ppo_loss(batch))
    return [batch for batch in seen if len(batch.actions) == stage.minibatch]  # not the rehearsal's


def first_layer(path):
    return load_weights(path).networks[-1].tensors["first.weight"]


def interrupt_after(steps):
    return lambda update: update.steps > steps and signal.raise_signal(signal.SIGINT)
