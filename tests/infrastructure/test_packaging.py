"""The bundle and the wheel. No registry is asked: uv is given wheels packed from what is installed."""

import json
import os
import subprocess
import sys
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import pytest

from earmark_service.store.schema import TABLES
from tests.infrastructure.synthesis import Template, uses_cdk
from tests.support.payloads import http_event

pytestmark = uses_cdk

ROOT = Path(__file__).parents[2]
PINS = (ROOT / "infrastructure/earmark_cdk/bundle.lock").read_text().split()

# A stand-in for Lambda's runtime, with no site-packages. It loads all four functions, then calls one.
RUNTIME = """
import importlib, json, sys, types
sys.path.insert(0, sys.argv[1])
for name in ("jobs", "stream", "sweeper", "api"):
    handler = importlib.import_module(f"earmark_service.handlers.{name}").handler
import botocore.session
for service in ("events", "s3", "sqs"):
    botocore.session.get_session().create_client(service)
context = types.SimpleNamespace(aws_request_id="1", get_remaining_time_in_millis=lambda: 29_000)
print(json.dumps(handler(json.load(sys.stdin), context)))
"""

USERS_APP = """
import earmark_cdk
from aws_cdk import App, Duration, Stack, Validations, aws_iam as iam
from cdk_nag import AwsSolutionsChecks

app = App(outdir="out")
shop = Stack(app, "Shop")
earmark = earmark_cdk.Earmark(shop, "Stock", default_hold=Duration.minutes(15))
Validations.of(app).add_plugins(AwsSolutionsChecks(app))
earmark.grant_send_jobs(iam.Role(shop, "Checkout", assumed_by=iam.AccountRootPrincipal()))
app.synth()
print(earmark_cdk.__file__)
"""


@pytest.fixture(scope="module")
def offline(tmp_path_factory):
    """Each wheel claims to suit any platform, so even the bundle for Lambda gets this machine's binaries."""
    wheels = tmp_path_factory.mktemp("wheels")
    for name, version in (pin.split("==") for pin in PINS):
        with zipfile.ZipFile(wheels / f"{name.replace('-', '_')}-{version}-py3-none-any.whl", "w") as wheel:
            for file in distribution(name).files:
                if file.name == "WHEEL":
                    wheel.writestr(
                        str(file), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
                    )
                elif file.suffix != ".pyc" and ".." not in file.parts:
                    wheel.write(file.locate(), str(file))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UV_OFFLINE", "1")
        patch.setenv("UV_FIND_LINKS", str(wheels))
        patch.setenv("UV_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


def _build(folder):
    from earmark_cdk import bundle

    umask = os.umask(0o077)
    try:
        assert bundle.build(folder, bundle.HOST)
    finally:
        os.umask(umask)
    return folder


def _contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def built(offline, tmp_path_factory):
    return _build(tmp_path_factory.mktemp("bundle"))


def test_the_bundle_holds_the_versions_that_the_tests_run_on():
    assert set(PINS) <= set((ROOT / "requirements.lock").read_text().split())


def test_the_bundle_is_under_15_mb(built):
    assert sum(map(len, _contents(built).values())) < 15_000_000


def test_anyone_can_read_the_bundle(built):
    modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in built.rglob("*")}
    assert modes == {(True, 0o755), (False, 0o644)}


def test_every_module_has_bytecode_that_ignores_timestamps(built):
    flags = [path.read_bytes()[4] for path in built.rglob("*.pyc")]
    assert flags == [0b01] * len(list(built.rglob("*.py")))  # hash-based and unchecked, in PEP 552


def test_the_same_source_gives_the_same_bytes(built, tmp_path):
    first, second = _contents(built), _contents(_build(tmp_path))
    assert [path for path in first | second if first.get(path) != second.get(path)] == []


def test_without_the_targets_python_the_bundle_has_no_bytecode(tmp_path):
    from earmark_cdk import bundle

    assert not bundle.build(tmp_path, bundle.Target("3.99"), dependencies=False)
    assert list(tmp_path.rglob("*.py")) and not list(tmp_path.rglob("*.pyc"))


def test_the_bundle_serves_an_event_with_nothing_else_on_its_path(built):
    from earmark.local.emulator import emulator
    from earmark_service.store.schema import TABLES

    with emulator() as host:
        for table in ("items", "claims", "idempotency"):
            host.aws("dynamodb").create_table(
                TableName=table,
                KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
                AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
                BillingMode="PAY_PER_REQUEST",
            )
        settings = {table.variable: table.name.lower() for table in TABLES} | {
            "AWS_ENDPOINT_URL": host.aws_url
        }
        event = http_event("POST", "/stock/counts", {"lines": [{"itemId": "mug", "onHand": 7}]}, key="k")
        printed = subprocess.check_output(
            [sys.executable, "-I", "-S", "-c", RUNTIME, built],
            input=json.dumps(event),
            env=os.environ | settings,
            text=True,
        )
    answer = json.loads(printed.splitlines()[-1])
    assert (answer["statusCode"], json.loads(answer["body"])["lines"][0]["onHand"]) == (200, 7)


def test_an_app_outside_the_checkout_synthesizes_from_the_wheel(offline, tmp_path):
    from hatchling.builders.wheel import WheelBuilder
    from uv import find_uv_bin

    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site = tmp_path / "site"
    install = ["pip", "install", "--quiet", "--no-deps", "--python", sys.executable, "--target", site, wheel]
    subprocess.run([find_uv_bin(), *install], check=True)
    (tmp_path / "app.py").write_text(USERS_APP)
    for folder in "earmark/console/static", "earmark/console/templates":
        assert _contents(site / folder) == _contents(ROOT / "src" / folder) != {}

    environment = os.environ | {"PYTHONPATH": str(site)}
    source = subprocess.check_output(
        [sys.executable, "app.py"], cwd=tmp_path, env=environment, text=True, umask=0o077
    )

    assert Path(source.strip()).is_relative_to(site)
    shop = Template(tmp_path / "out/Shop.template.json")
    assert len(shop.resources("DynamoDB::Table")) == len(TABLES)
    functions = shop.properties("Lambda::Function")
    assert [(it["Runtime"], it["Architectures"]) for it in functions] == [("python3.13", ["arm64"])] * 4
    [asset] = (tmp_path / "out").glob("asset.*")
    assert (asset / "earmark_service/handlers/api.py").exists() and (asset / "msgspec").exists()
    assert {path.stat().st_mode & 0o777 for path in asset.rglob("*") if path.is_file()} == {0o644}
