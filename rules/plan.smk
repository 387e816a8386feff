# The validated config, and what all rules share.

import gc
from functools import cache, partial

gc.set_threshold(100_000)  # the imports and the DAG are up to millions of objects, which stay

from flockcast.machine import use_utf8_output
from flockcast.papers.config import ConfigWithPapers
from flockcast.papers.plan import make_plan, papers_of
from flockcast.pipeline.config.loading import config_file, load_config
from flockcast.pipeline.job import Passed
from flockcast.pipeline.layout import leg_file
from flockcast.pipeline.planning import costs, deposit, directives
from flockcast.pipeline.planning.directives import conda_env, one_of
from flockcast.pipeline.planning.guards import refusing
from flockcast.pipeline.planning.runs import block, coloured_states, countable_states, initial_states, saved_states
from flockcast.pipeline.planning.simulations import SimulationPlan
from flockcast.plots.colourings import COLOURINGS

use_utf8_output(*(getattr(handler, "stream", None) for handler in logger.handlers))
settings = refusing(load_config)(
    ConfigWithPapers, config_file(workflow.basedir), config, workflow.overwrite_configfiles
)
plan = make_plan(settings)
config["custom"] = settings.custom


def is_submitting():
    return workflow.is_main_process and workflow.non_local_exec


def has_producer(path):
    return any(each.is_producer(path) for each in workflow.rules)


simulations = SimulationPlan(settings, is_submitting, lambda: workflow.cores)
group_if_short = partial(directives.group_if_short, max_runtime=settings.max_runtime, is_submitting=is_submitting)
resources = partial(directives.resources, max_runtime=settings.max_runtime)
requested_targets = set(workflow.dag_settings.targets if workflow.dag_settings else ())
# Cached, since the selection must not change while the jobs add results.
select_archived = cache(partial(deposit.select_results, plan, requested_targets))
PRODUCTS = settings.products
