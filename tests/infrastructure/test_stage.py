"""What `cdk deploy` would create."""

import json
import re
from pathlib import Path

import pytest

import earmark_service
from earmark.client.stack import Stack
from earmark_service.store.schema import TABLES
from tests.infrastructure.synthesis import synthesize, text, uses_cdk

pytestmark = uses_cdk


def _keys(table, schema):
    types = {it["AttributeName"]: it["AttributeType"] for it in table["AttributeDefinitions"]}
    return " ".join(f"{key['AttributeName']}:{types[key['AttributeName']]}" for key in schema)


def _environment(service):
    first, *others = (it["Environment"]["Variables"] for it in service.properties("Lambda::Function"))
    assert others == [first] * 3
    return first


def test_no_refactoring_replaces_a_table(data):
    """If this fails, the next deploy would start on empty tables. Do not update it to pass."""
    tables = {id: it["Properties"] for id, it in data.resources("DynamoDB::Table").items()}
    assert {id: _keys(it, it["KeySchema"]) for id, it in tables.items()} == {
        "DataCart8D7CD453": "id:S",
        "DataItems2E91B8E8": "id:S",
        "DataIdempotency4AE02808": "id:S",
        "DataClaimsE12A2F24": "id:S",
        "DataLedgerDBC368C7": "id:S entry:S",
        "DataQueue59EC8D83": "id:S entry:S",
        "DataLists16043E3A": "id:S entry:S",
    }
    assert {
        index["IndexName"]: _keys(table, index["KeySchema"])
        for table in tables.values()
        for index in table.get("GlobalSecondaryIndexes", [])
    } == {
        "due": "dueShard:N dueAt:N",
        "customer": "customerId:S createdAt:N",
        "spread": "epoch:N",
        "waiting": "waitingSince:N",
    }


def test_no_table_has_a_replica(default_stage):
    assert not re.search("GlobalTable|Replica", json.dumps(default_stage))


def test_data_is_protected_and_outlives_the_stack(data):
    tables = data.resources("DynamoDB::Table")
    for resource in (tables | data.resources("S3::Bucket")).values():
        assert (resource["DeletionPolicy"], resource["UpdateReplacePolicy"]) == ("Retain", "Retain")
    for table in data.properties("DynamoDB::Table"):
        assert table["DeletionProtectionEnabled"]
        assert table["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]


def test_a_disposable_stage_keeps_nothing(tuned_stage):
    assert '"Retain' not in json.dumps(tuned_stage)
    assert not any(it["DeletionProtectionEnabled"] for it in tuned_stage[0].properties("DynamoDB::Table"))


def test_two_stages_share_no_name(default_stage, tuned_stage):
    def names(stage):
        kinds = {"Events::EventBus": "Name", "CloudWatch::Alarm": "AlarmName", "SQS::Queue": "QueueName"}
        kinds |= {"Lambda::Function": "FunctionName", "Logs::LogGroup": "LogGroupName"}
        kinds |= {"DynamoDB::Table": "TableName", "CloudWatch::Dashboard": "DashboardName"}
        given = [it.get(key) for each in stage for kind, key in kinds.items() for it in each.properties(kind)]
        fixed = {name for name in given if isinstance(name, str)}  # the rest hold an id that AWS makes up
        exports = {it["Export"]["Name"] for it in stage[0]["Outputs"].values()}
        return fixed | exports | {_environment(stage[1])["POWERTOOLS_SERVICE_NAME"]}

    assert not names(default_stage) & names(tuned_stage)


def test_the_service_stack_alone_has_every_output(service, tuned_stage):
    def stack(template):
        return Stack.from_outputs({key: text(it["Value"]) for key, it in template["Outputs"].items()})

    assert (stack(service).retention_days, stack(tuned_stage[1]).retention_days) == (None, 400)
    assert not stack(service).is_local


def test_options_reach_the_functions_the_api_and_the_alarms(service, tuned_stage):
    tuned = tuned_stage[1]
    extra = {name: value for name, value in _environment(tuned).items() if name not in _environment(service)}
    assert extra == {"RETENTION_DAYS": "400", "DEFAULT_HOLD_SECONDS": "600"}
    assert tuned.properties("ApiGatewayV2::Stage")[0]["DefaultRouteSettings"]["ThrottlingRateLimit"] == 50
    topics = {topic for alarm in tuned.properties("CloudWatch::Alarm") for topic in alarm["AlarmActions"]}
    assert topics == {"arn:aws:sns:us-east-1:111122223333:pager"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stage": "my stage"}, "`stage` must be"),
        ({"disposable": "yes"}, "disposable"),
        ({"retention_days": "90"}, "did you mean `retentionDays`"),
        ({"retentionDays": "7"}, "Retention must be .* from 30"),
        ({"defaultHoldSeconds": "0"}, "default hold must be"),
        ({"requestsPerSecond": "0"}, "rate limit must be"),
        ({"peakOrdersPerSecond": "500"}, "`peakOrdersPerSecond` and `peakLines` go together"),
        ({"peakOrdersPerSecond": "0", "peakLines": "3"}, "peak must be .* orders a second from 1"),
        ({"peakOrdersPerSecond": "9", "peakLines": "2001"}, "basket at the peak must be .* to 2000"),
        ({"peakOrdersPerSecond": "99", "peakLines": "3", "requestsPerSecond": "50"}, "turn away a peak"),
        ({"alarmTopicArn": "pager"}, "alarmTopicArn"),
        ({"alarmTopicArn": "arn:aws:sns:us-east-1:111122223333:pager", "monitoring": "false"}, "monitoring"),
    ],
)
def test_a_bad_option_is_refused_by_name(tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        synthesize(tmp_path, **options)


def test_only_age_sends_a_stream_batch_to_the_bucket_and_only_items_deletes_arrive(service):
    mappings = [it for it in service.properties("Lambda::EventSourceMapping") if "StartingPosition" in it]
    filtered = {
        re.search("Data([A-Z][a-z]+)\\d", text(it["EventSourceArn"]))[1]: "FilterCriteria" in it
        for it in mappings
    }
    assert filtered == {"Cart": True, "Idempotency": True, "Items": False}
    for mapping in mappings:
        assert mapping["StartingPosition"] == "TRIM_HORIZON"
        assert (mapping["MaximumRetryAttempts"], mapping["MaximumRecordAgeInSeconds"]) == (-1, 6 * 3600)
        assert "Failures" in text(mapping["DestinationConfig"]["OnFailure"]["Destination"])


def test_every_mapping_hears_of_partial_failures(service):
    replies = [it["FunctionResponseTypes"] for it in service.properties("Lambda::EventSourceMapping")]
    assert replies == [["ReportBatchItemFailures"]] * 5


def test_every_log_group_expires(service):
    assert [it["RetentionInDays"] for it in service.properties("Logs::LogGroup")] == [30] * 5


def test_the_access_log_is_vended_and_a_kept_one_bars_no_later_deploy(service):
    [api] = service.resources("ApiGatewayV2::Api")
    [stage] = service.properties("ApiGatewayV2::Stage")
    group = service["Resources"][stage["AccessLogSettings"]["DestinationArn"]["Fn::GetAtt"][0]]
    assert text(group["Properties"]["LogGroupName"]) == f"/aws/vendedlogs/earmark/<{api}>"
    assert group["DeletionPolicy"] == "RetainExceptOnCreate"


def test_every_queue_takes_the_largest_job(service):
    assert [it["MaximumMessageSize"] for it in service.properties("SQS::Queue")] == [2**20] * 4


def test_a_new_stage_has_time_for_its_first_sweep(service):
    [alarm] = [it for it in service.properties("CloudWatch::Alarm") if it["TreatMissingData"] == "breaching"]
    assert alarm["WarmUpConfiguration"]["WarmUpPeriodDurationInMinutes"] > alarm["EvaluationPeriods"]


def test_silence_rings_only_the_sweepers_alarm(service):
    alarms = service.properties("CloudWatch::Alarm")
    breaching = [it["AlarmName"] for it in alarms if it["TreatMissingData"] == "breaching"]
    assert breaching == ["Earmark-dev/Service/SweeperStalled"]


def test_the_throttle_alarms_watch_every_table_within_what_one_alarm_can_hold(service):
    for kind in "Read", "Write":
        alarms = [
            it for it in service.properties("CloudWatch::Alarm") if f"{kind}Throttles" in it["AlarmName"]
        ]
        watched = [[m for m in it["Metrics"] if "MetricStat" in m] for it in alarms]
        assert max(map(len, watched)) <= 10  # CloudWatch's limit
        assert [table.name for table in TABLES if f"Data{table.name}" not in json.dumps(watched)] == []


def test_alarms_and_graphs_watch_metrics_that_the_service_names(service):
    alarms = service.properties("CloudWatch::Alarm")
    metrics = alarms + [
        m["MetricStat"]["Metric"] for it in alarms for m in it.get("Metrics", []) if "MetricStat" in m
    ]
    own = [it for it in metrics if it.get("Namespace") == "Earmark"]
    name = _environment(service)["POWERTOOLS_SERVICE_NAME"]
    assert all(it["Dimensions"] == [{"Name": "service", "Value": name}] for it in own)

    dashboard = text(service.properties("CloudWatch::Dashboard")[0]["DashboardBody"])
    watched = {it["MetricName"] for it in own} | set(re.findall(r'\["Earmark","(\w+)"', dashboard))
    source = "".join(path.read_text() for path in Path(earmark_service.__file__).parent.rglob("*.py"))
    assert len(watched) == 12
    assert not [it for it in watched if f'"{it.removeprefix("Outcome.")}"' not in source]


@pytest.mark.parametrize("stage", ["default_stage", "tuned_stage"])
def test_cdk_nag_finds_nothing_unacknowledged(stage, request):
    report = json.loads(
        request.getfixturevalue(stage)[0].path.with_name("validation-report.json").read_text()
    )
    assert [violation for plugin in report["pluginReports"] for violation in plugin["violations"]] == []


def test_cfn_lint_finds_nothing(default_stage, tuned_stage):
    import cfnlint.api

    for template in (*default_stage, *tuned_stage):
        assert cfnlint.api.lint(json.dumps(template)) == []
