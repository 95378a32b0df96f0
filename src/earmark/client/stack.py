"""Finding a deployed Earmark, and reaching the AWS services behind it."""

import os
import socket
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

import msgspec

if TYPE_CHECKING:
    import boto3

LOCAL_REGION = "us-east-1"
LOCAL_KEY = "test"

Outputs = Mapping[str, str]


class StackNotFound(Exception):
    """No stack could be found, or what was found is not one of Earmark's."""


class Stack(msgspec.Struct, rename="pascal", kw_only=True, frozen=True, omit_defaults=True, dict=True):
    """The outputs of one deployment."""

    region: str
    api_url: str
    jobs_queue_url: str
    ordered_jobs_queue_url: str
    dead_letter_queue_url: str
    ordered_dead_letter_queue_url: str
    event_bus_name: str
    failure_bucket_name: str
    cart_table_name: str
    items_table_name: str
    idempotency_table_name: str
    claims_table_name: str
    ledger_table_name: str
    queue_table_name: str | None = None  # a stage of release 0.1.0 has none, and can still be called
    lists_table_name: str | None = None
    api_function_name: str
    jobs_function_name: str
    stream_function_name: str
    sweeper_function_name: str
    retention_days: int | None = None
    aws_endpoint_url: str | None = None

    @classmethod
    def find(cls, outputs_file: Path | None = None, name: str | None = None) -> Self:
        """The stack given, else the one in the file `EARMARK_OUTPUTS`, else the running `earmark serve`.

        `name` alone is looked up in CloudFormation. With a file, it picks one of the stacks there.
        """
        if outputs_file is None and name is not None:
            return cls.from_outputs(_describe(name), source=f"Stack {name}")
        path = outputs_file or Path(os.environ.get("EARMARK_OUTPUTS") or _running_serve())
        return cls.from_outputs(_choose(path, name), source=str(path))

    @classmethod
    def from_outputs(cls, outputs: Outputs, source: str = "The stack") -> Self:
        try:
            return msgspec.convert(outputs, cls, strict=False)
        except msgspec.ValidationError as error:
            raise StackNotFound(f"{source} does not have Earmark's outputs: {error}.") from None

    @property
    def outputs(self) -> dict[str, str]:
        """The outputs as CloudFormation names them."""
        return {key: str(value) for key, value in msgspec.to_builtins(self).items()}

    @property
    def is_local(self) -> bool:
        return self.aws_endpoint_url is not None

    @cached_property
    def session(self) -> "boto3.Session":
        """The user's own credentials in the stack's Region, or dummy ones if the stack is local."""
        import boto3

        return local_session() if self.is_local else boto3.Session(region_name=self.region)

    def aws(self, service: str) -> Any:
        """A new boto3 client for the stack's Region, or for its emulator. Threads may share the client."""
        return self.session.client(service, endpoint_url=self.aws_endpoint_url)  # type: ignore[call-overload]


def local_session() -> "boto3.Session":
    """A session that reads none of the user's profiles and uses no proxy."""
    import boto3
    import botocore.config
    import botocore.session

    nowhere = (None, None, os.devnull, None)
    core = botocore.session.Session(
        {"profile": (None, None, None, None), "config_file": nowhere, "credentials_file": nowhere}
    )
    core.set_config_variable("defaults_mode", "legacy")  # `auto` would ask the instance metadata service
    core.set_default_client_config(
        botocore.config.Config(
            proxies={},
            max_pool_connections=32,
            use_fips_endpoint=False,
            use_dualstack_endpoint=False,
        )
    )
    return boto3.Session(LOCAL_KEY, LOCAL_KEY, region_name=LOCAL_REGION, botocore_session=core)


def serves_folder() -> Path:
    """Where each running `earmark serve` keeps a copy of its outputs."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "earmark"


def _running_serve() -> Path:
    running = [path for path in sorted(serves_folder().glob("serve-*.json")) if _is_listening(path)]
    if not running:
        raise StackNotFound(
            "No `earmark serve` is running. Start one, or name a stack with --outputs-file or --stack."
        )
    if len(running) > 1:
        raise StackNotFound(
            f"{len(running)} copies of `earmark serve` are running. "
            f"Choose one with --outputs-file: {', '.join(map(str, running))}"
        )
    return running[0]


def _is_listening(path: Path) -> bool:
    """A serve that was killed outright leaves its file behind."""
    try:
        port = urlsplit(_choose(path, None)["AwsEndpointUrl"]).port or 0
        socket.create_connection(("127.0.0.1", port), timeout=1).close()
    except (OSError, KeyError, StackNotFound):
        return False
    return True


def _choose(path: Path, name: str | None) -> Outputs:
    """One deployment's outputs, from a file in the form that `cdk deploy --outputs-file` writes."""
    try:
        stacks = msgspec.json.decode(path.read_bytes(), type=dict[str, dict[str, str]])
    except OSError as error:
        raise StackNotFound(f"Cannot read the outputs file {path}: {error.strerror}.") from None
    except msgspec.DecodeError as error:
        raise StackNotFound(f"{path} is not an outputs file from `cdk deploy`: {error}.") from None
    if name is not None:
        if name not in stacks:
            raise StackNotFound(f"{path} has no stack {name}. It has: {', '.join(stacks) or 'none'}.")
        return stacks[name]
    services = [key for key, outputs in stacks.items() if "ItemsTableName" in outputs and "ApiUrl" in outputs]
    if len(services) > 1:
        raise StackNotFound(f"{path} has several stacks. Choose one with --stack: {', '.join(services)}.")
    merged = {key: value for outputs in stacks.values() for key, value in outputs.items()}
    return merged | (stacks[services[0]] if services else {})


def _describe(name: str) -> Outputs:
    import boto3
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        [stack] = boto3.Session().client("cloudformation").describe_stacks(StackName=name)["Stacks"]
    except (BotoCoreError, ClientError) as error:
        raise StackNotFound(f"Cannot look up stack {name}: {error}") from None
    return {output["OutputKey"]: output["OutputValue"] for output in stack.get("Outputs", [])}
