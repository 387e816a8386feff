# The refusals before the first job, and how our jobs run on this machine: warm, and with no core left idle.
# Snakemake has no public means to that, so this file leans on its internals, and pyproject.toml bounds its version.

from contextlib import closing, nullcontext

import snakemake.workflow as snakemake_workflow
from snakemake.dag import ScriptProcessor
from snakemake.iocontainers import ResourceList
from snakemake.jobs import GroupJob
from snakemake.jobs import Job as SnakemakeJob
from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.script import PythonScript
from snakemake.settings.types import DeploymentMethod
from snakemake_interface_logger_plugins.common import LogEvent

from flockcast.pipeline.driving.brief import BRIEF, run_brief_jobs
from flockcast.pipeline.driving.forker import run_script
from flockcast.pipeline.driving.forks import CAN_FORK, Forker, describe_exit, thread_caps
from flockcast.pipeline.driving.workload import Workload
from flockcast.pipeline.planning.guards import require_means
from flockcast.study import get_stage

# One for each env, so that only the networks' jobs hold torch.
FORKERS = {
    conda_env(name): Forker(["snakemake.iocontainers", "snakemake.logging"]) for name in ("analysis", "networks")
}
MOST_JOBS_WEIGHED = 500  # at each turn, for Snakemake looks at all that are ready


def forker_of(rule):
    """None if the rule's jobs need a Python of their own: in a conda env, on a cluster, or under a debugger."""
    apart = workflow.deployment_settings.deployment_method or workflow.execution_settings.debug
    if CAN_FORK and workflow.is_main_process and get_stage(rule) and not apart:
        return FORKERS.get(str(rule.conda_env))


def execute_script(script, path, edit=False, in_new_python=PythonScript.execute_script):
    from snakemake.benchmark import benchmarked

    script_rule = workflow.get_rule(script.rulename)
    if not (forker := forker_of(script_rule)):
        return in_new_python(script, path, edit)
    fork = forker.fork(get_stage(script_rule))
    with fork.connection, benchmarked(fork.pid, script.bench_record) if script.bench_record else nullcontext():
        fork.start(partial(run_script, path, thread_caps(script.threads) | {"TMPDIR": script.resources.tmpdir}))
        if status := fork.outcome():
            raise WorkflowError(describe_exit(status))


class Scheduler(JobScheduler):
    workload = None

    def schedule(self):
        if self.dryrun or not workflow.is_main_process:
            return super().schedule()
        brief = []
        if workflow.local_exec and not self.touch:
            self.adapt_to_one_machine()
            brief = self.brief_jobs()
        in_conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
        require_means(workflow.dag.needrun_jobs(), on_this_machine=not workflow.non_local_exec, in_conda=in_conda)
        try:
            if brief:
                self.run_brief_jobs(brief)
            return super().schedule()
        finally:
            for forker in FORKERS.values():
                forker.close()

    def adapt_to_one_machine(self):
        # The limit on submissions is for clusters. With it, Snakemake 9.27 wakes once a second for every job
        # that has finished, and in a long run takes a third of a core.
        self.job_rate_limiter = None
        self.subsample = self.subsample or MOST_JOBS_WEIGHED
        self.workload = Workload(workflow.dag, workflow.cores)
        if reward := getattr(self._scheduler, "job_reward", None):  # of the greedy scheduler
            self._scheduler.job_reward = lambda job, sizes: (job.priority, self.workload.rank(job), reward(job, sizes))

    def job_selector(self, jobs):
        if self.workload is None:
            return super().job_selector(jobs)
        left = self.workload.seconds_left(self.remaining_jobs, self.running)
        for job in filter(self.is_elastic, jobs):
            most = min(workflow.cores, workflow.resource_settings.max_threads or workflow.cores)
            threads = {"_cores": min(most, self.workload.threads(job, left))}
            job._resources = ResourceList(fromdict=dict(job.resources.items()) | threads)
            job._scheduler_resources = None
        selected = super().job_selector(jobs)
        for job in selected:
            if not job.is_group():
                self.workload.started(job)
        return selected

    def is_elastic(self, job):
        """Whether its threads follow from its cost. Its results are then the same on any number."""
        set_by_user = workflow.resource_settings.overwrite_threads
        return not job.is_group() and job.rule.name not in set_by_user and self.workload.cost(job).threads > 1

    def brief_jobs(self):
        jobs = [job for job in workflow.dag.needrun_jobs() if "block" in job.wildcards_dict and forker_of(job.rule)]
        jobs = [job for job in jobs if self.workload.cost(job).seconds < BRIEF]
        if all(name.startswith("_") for name in self.resources) and not workflow.resource_settings.overwrite_resources:
            for job in jobs:  # Snakemake would take a third as long to work these out as the job takes
                cost = self.workload.cost(job)
                job._resources = ResourceList(
                    fromdict={"_cores": 1, "_nodes": 1, "mem_mb": cost.mem_mb(), "disk_mb": cost.disk_mb}
                )
        return jobs

    def run_brief_jobs(self, jobs):
        dag, forker = workflow.dag, FORKERS[conda_env("analysis")]
        ranks, lanes = {job: self.workload.rank(job) for job in jobs}, min(map(self.room_for, jobs))
        failed = []

        def going_on():
            return not self._user_kill and (self.keepgoing or all(job.restart_times for job in failed))

        try:
            with closing(run_brief_jobs(dag, ranks, forker, lanes, going_on)) as outcomes:
                for job, status in outcomes:
                    if not status:
                        workflow.async_run(self.finish_brief(job))
                    else:
                        failed.append(job)
                        self.fail_brief(job, status)
        except KeyboardInterrupt:
            self.exit_gracefully()

    def room_for(self, job):
        """How many such jobs the cores and any --resources allow at once."""
        needs = job.scheduler_resources
        return min(available // needs[name] for name, available in self.resources.items() if needs.get(name))

    async def finish_brief(self, job):
        await workflow.persistence.finished(job)
        self.finished_jobs += 1
        if self.print_progress:
            event = {"event": LogEvent.JOB_FINISHED, "job_id": job.jobid}
            logger.info(f"Finished jobid: {job.jobid} (Rule: {job.rule.name})", extra=event)
            self.progress()
        await workflow.dag.finish(job)

    def fail_brief(self, job, status):
        """Snakemake takes it from here, with its cleaning up and its retries."""
        job.log_error(describe_exit(status))
        self.running.add(job)
        self.update_available_resources([job])
        self.error_callback(job)


def only_for_others(check):
    """Two of Snakemake's checks that our jobs always pass, and that take seconds in a large study."""

    def checked(*arguments):
        job = next(each for each in arguments if isinstance(each, SnakemakeJob))
        return not is_ours(job) and check(*arguments)

    return checked


def get_group_resources(group, by_snakemake=GroupJob.resources.fget):
    """Snakemake adds up the runtimes of a group's serial jobs, each of which has its own margin."""
    group_resources = by_snakemake(group)
    if not all(map(is_ours, group.jobs)) or not isinstance(group_resources.get("runtime"), int):
        return group_resources
    limit = max(settings.max_runtime, *(job.resources.runtime for job in group.jobs))  # a user may set one higher
    return ResourceList(fromdict=dict(group_resources.items()) | {"runtime": min(group_resources.runtime, limit)})


GroupJob.resources = property(get_group_resources)
ScriptProcessor.process_job = only_for_others(ScriptProcessor.process_job)
SnakemakeJob.is_pipe_or_service_input = only_for_others(SnakemakeJob.is_pipe_or_service_input)
PythonScript.execute_script = execute_script
snakemake_workflow.JobScheduler = Scheduler
