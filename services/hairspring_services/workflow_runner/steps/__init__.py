"""One executor for each kind of step."""

from hairspring_services.workflow_runner.steps.approval import ApprovalStep
from hairspring_services.workflow_runner.steps.audience import AudienceStep
from hairspring_services.workflow_runner.steps.base import Executor
from hairspring_services.workflow_runner.steps.call import CallStep
from hairspring_services.workflow_runner.steps.code import CodeStep
from hairspring_services.workflow_runner.steps.email import EmailStep
from hairspring_services.workflow_runner.steps.enqueue import EnqueueStep
from hairspring_services.workflow_runner.steps.group import GroupStep
from hairspring_services.workflow_runner.steps.http import HttpStep
from hairspring_services.workflow_runner.steps.notify import NotifyStep
from hairspring_services.workflow_runner.steps.publish import PublishStep
from hairspring_services.workflow_runner.steps.sql import SqlStep
from hairspring_services.workflow_runner.steps.task import TaskStep
from hairspring_services.workflow_runner.steps.values import FailStep, SetStep
from hairspring_services.workflow_runner.steps.wait import WaitStep
from hairspring_services.workflow_runner.steps.wait_for import WaitForStep

EXECUTORS: dict[str, type[Executor]] = {
    "http": HttpStep,
    "sql": SqlStep,
    "publish": PublishStep,
    "task": TaskStep,
    "email": EmailStep,
    "notify": NotifyStep,
    "enqueue": EnqueueStep,
    "set": SetStep,
    "fail": FailStep,
    "wait": WaitStep,
    "wait_for": WaitForStep,
    "audience": AudienceStep,
    "call": CallStep,
    "approval": ApprovalStep,
    "steps": GroupStep,
    "code": CodeStep,
}
