"""The four functions: their code, and a role for each that starts with nothing but its own logs."""

import atexit
import shutil
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from aws_cdk import Annotations, Duration, RemovalPolicy
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from constructs import Construct

from earmark_cdk import bundle
from earmark_cdk.findings import acknowledge

TIMEOUT_SECONDS = {
    "api": 29,  # the gateway hangs up at 30
    "jobs": 30,
    "stream": 60,
    "sweeper": 55,  # ends before the next sweep starts
}
_MEMORY_MB = 1024  # Lambda gives CPU in proportion to memory, and a cold start is all CPU


class Handler(Construct):
    """The function that runs `earmark_service.handlers.<name>`."""

    def __init__(
        self,
        scope: Construct,
        name: str,
        *,
        code: lambda_.Code,
        environment: Mapping[str, str],
        removal_policy: RemovalPolicy,
    ) -> None:
        super().__init__(scope, name.title())
        self.role = iam.Role(self, "Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"))
        group = log_group(self, "Logs", removal_policy)
        group.grant_write(self.role)
        self.function = lambda_.Function(
            self,
            "Function",
            description=f"Earmark: {name}",
            runtime=lambda_.Runtime.PYTHON_3_13,
            architecture=lambda_.Architecture.ARM_64,
            code=code,
            handler=f"earmark_service.handlers.{name}.handler",
            timeout=Duration.seconds(TIMEOUT_SECONDS[name]),
            memory_size=_MEMORY_MB,
            environment=environment,
            role=self.role,
            log_group=group,
            # A job that serves a long queue hands the rest to another, which Lambda would stop at the 16th.
            recursive_loop=lambda_.RecursiveLoop.ALLOW if name == "jobs" else None,
        )
        acknowledge(self.function, "L1", "The bundle's wheels and bytecode are for Python 3.13.")

    def allow(self, service: str, actions: str, arn: str) -> None:
        """Let the function call these actions, separated by spaces, on one resource."""
        self.role.add_to_policy(
            iam.PolicyStatement(
                actions=[f"{service}:{action}" for action in actions.split()], resources=[arn]
            )
        )

    def allow_batch(self, action: str, queue_arn: str) -> None:
        """Let the function call the batch form of an SQS action."""
        self.allow("sqs", f"{action}*", queue_arn)
        acknowledge(
            self.role,
            f"IAM5[Action::sqs:{action}*]",
            "On AWS this matches one action, which covers its batch form. ministack takes them for two.",
        )


def log_group(
    scope: Construct, id: str, removal_policy: RemovalPolicy, name: str | None = None
) -> logs.LogGroup:
    return logs.LogGroup(
        scope, id, log_group_name=name, retention=logs.RetentionDays.ONE_MONTH, removal_policy=removal_policy
    )


def bundled_code(
    scope: Construct, target: bundle.Target = bundle.LAMBDA, *, dependencies: bool = True
) -> lambda_.Code:
    folder, has_bytecode = _built(target, dependencies)
    if not has_bytecode:
        Annotations.of(scope).add_warning_v2(
            "earmark:no-bytecode",
            f"Python {target.python_version} was not found, so the functions have no bytecode and will start "
            f"more slowly. `uv python install {target.python_version}` installs it.",
        )
    return lambda_.Code.from_asset(str(folder))


@cache
def _built(target: bundle.Target, dependencies: bool) -> tuple[Path, bool]:
    folder = Path(tempfile.mkdtemp(prefix="earmark-bundle-"))
    atexit.register(shutil.rmtree, folder)
    return folder, bundle.build(folder, target, dependencies=dependencies)
