"""`earmark audit` and `earmark redrive` on a running stack. Dead letters and failures are each test's own."""

import json
import time
from pathlib import Path
from uuid import uuid4

import pytest
from botocore.exceptions import ClientError
from msgspec.structs import replace
from typer.testing import CliRunner

from earmark import Client, Stack, UpgradeNeeded, commands
from earmark.admin.redrive import failed_batches, redrive_jobs
from earmark.audit import dynamo_for
from earmark.cli.app import app
from earmark_service.api.parsing import encode_job

EDIT = Path(__file__).parents[2] / "events/stream-edit-by-hand.json"


@pytest.fixture
def name():
    return f"ops-{uuid4().hex}"


@pytest.fixture
def stack(served, name):
    sqs = served.aws("sqs")
    served.aws("s3").create_bucket(Bucket=name)
    ordered = sqs.create_queue(QueueName=f"{name}.fifo", Attributes={"FifoQueue": "true"})
    return replace(
        served,
        failure_bucket_name=name,
        dead_letter_queue_url=sqs.create_queue(QueueName=name)["QueueUrl"],
        ordered_dead_letter_queue_url=ordered["QueueUrl"],
    )


@pytest.fixture
def earmark(stack, tmp_path):
    outputs = tmp_path / "outputs.json"
    outputs.write_text(json.dumps({"Earmark": stack.outputs}))
    return lambda *words: CliRunner().invoke(
        app, [*words, "--outputs-file", str(outputs)], catch_exceptions=False
    )


def fail_a_batch(stack, key, item, rules):
    """As Lambda would store it: one edit of a level's rules, which changes no figure."""
    event = json.loads(EDIT.read_text().replace("table/Items/", f"table/{stack.items_table_name}/"))
    row = {"id": {"S": f"{item}#default"}}
    event["Records"][0]["dynamodb"] |= {
        "Keys": row,
        "OldImage": row,
        "NewImage": row | {"rules": {"S": rules}},
    }
    body = {"version": "1.0", "DDBStreamBatchInfo": {"batchSize": 1}, "payload": json.dumps(event)}
    stack.aws("s3").put_object(Bucket=stack.failure_bucket_name, Key=key, Body=json.dumps(body))


def eventually(is_true):
    for _ in range(600):
        if is_true():
            return True
        time.sleep(0.05)
    return False


def test_the_audit_names_a_hand_edit_and_repairs_it(stack, earmark, name):
    client = Client.from_stack(stack)
    client.count({name: 5})
    stack.aws("dynamodb").update_item(
        TableName=stack.items_table_name,
        Key={"id": {"S": f"{name}#default"}},
        AttributeUpdates={"count": {"Value": {"N": "9"}}},
    )
    drift = f"{name} @ default: available is 9, but on hand, reserved and the rules make it 5"
    found = earmark("audit", "--wait", "0")
    repaired = earmark("audit", "--repair", "--wait", "0", "--json")
    assert (found.exit_code, drift in found.stdout.splitlines()) == (1, True)
    assert f"Repaired {drift}" in repaired.stderr
    left = json.loads(repaired.stdout)["drifts"]
    assert repaired.exit_code == bool(left)
    assert client.level(name).available == 5
    assert eventually(
        lambda: [entry.type for entry in client.ledger(name)] == ["repair", "external", "count"]
    )


def test_nothing_is_written_off_while_failed_batches_could_be_redriven(stack, earmark, name):
    fail_a_batch(stack, "batch", name, "{}")
    refused = earmark("audit", "--repair", "--write-off")
    assert (refused.exit_code, "earmark redrive" in refused.stderr) == (1, True)


def test_redrive_sends_what_it_can_and_keeps_the_rest(stack, earmark, name):
    client, sqs = Client.from_stack(stack), stack.aws("sqs")
    fail_a_batch(stack, "good", f"{name}-edited", '{"lowStockAt":1}')
    fail_a_batch(stack, "unreadable", f"{name}-edited", "{")
    stack.aws("s3").put_object(Bucket=name, Key="other", Body="not JSON")

    def count(item, units):
        return encode_job(commands.Count(lines=[commands.CountLine(item, on_hand=units)]), f"{item}-{units}")

    sqs.send_message(QueueUrl=stack.dead_letter_queue_url, MessageBody=count(name, 7))
    for units in range(1, 4):
        sqs.send_message(
            QueueUrl=stack.ordered_dead_letter_queue_url,
            MessageBody=count(f"{name}-ordered", units),
            MessageGroupId=name,
            MessageDeduplicationId=str(units),
        )
    result = earmark("redrive", "--json")
    outcomes = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(each["sent"], len(each["left"])) for each in outcomes] == [(1, 2), (1, 0), (3, 0)]
    assert (result.exit_code, failed_batches(stack)) == (1, ["other", "unreadable"])
    assert [entry.type for entry in client.ledger(f"{name}-edited")] == ["external"]
    assert eventually(lambda: [level.on_hand for level in client.stock([name])] == [7])
    assert eventually(lambda: [each.after.on_hand for each in client.ledger(f"{name}-ordered")] == [3, 2, 1])


def dead_letters(stack):
    """Twelve ordered jobs in two groups, and a way to list what the queue then holds."""
    sqs, url = stack.aws("sqs"), stack.ordered_dead_letter_queue_url
    for number in range(12):
        text = str(number)
        sqs.send_message(
            QueueUrl=url, MessageBody=text, MessageGroupId=f"g{number % 2}", MessageDeduplicationId=text
        )

    def by_group():
        groups = {}
        while messages := sqs.receive_message(QueueUrl=url, AttributeNames=["All"]).get("Messages"):
            groups.setdefault(messages[0]["Attributes"]["MessageGroupId"], []).append(
                int(messages[0]["Body"])
            )
            sqs.delete_message(QueueUrl=url, ReceiptHandle=messages[0]["ReceiptHandle"])
        return groups

    return by_group


GROUPS = {"g0": list(range(0, 12, 2)), "g1": list(range(1, 12, 2))}


def test_redrive_ends_when_jobs_come_straight_back_and_keeps_their_groups_in_order(stack):
    by_group = dead_letters(stack)
    outcome = redrive_jobs(
        replace(stack, ordered_jobs_queue_url=stack.ordered_dead_letter_queue_url), ordered=True
    )
    assert (outcome.sent, bool(outcome.left)) == (12, True)
    assert by_group() == GROUPS


def test_a_job_that_cannot_be_sent_stays_where_it_was(stack):
    by_group = dead_letters(stack)
    with pytest.raises(ClientError):
        redrive_jobs(
            replace(
                stack, ordered_jobs_queue_url=stack.ordered_jobs_queue_url.replace(".fifo", "-gone.fifo")
            ),
            ordered=True,
        )
    assert by_group() == GROUPS


def test_a_stage_of_the_first_release_can_be_called_but_must_be_deployed_before_an_audit(served):
    older = Stack.from_outputs({name: x for name, x in served.outputs.items() if name != "QueueTableName"})
    with Client.from_stack(older) as client:
        assert list(client.stock(["never-counted"])) == []
    with pytest.raises(UpgradeNeeded, match="no Queue table"):
        dynamo_for(older)


def test_dead_letters_are_listed_and_discarded_by_id_or_all(stack, earmark):
    by_group = dead_letters(stack)
    cause = {"cause": {"DataType": "String", "StringValue": "key_reused"}}
    job = '{"type": "confirm", "idempotencyKey": "pay-1"}'
    sent = stack.aws("sqs").send_message(
        QueueUrl=stack.dead_letter_queue_url, MessageBody=job, MessageAttributes=cause
    )
    listed = earmark("dead-letters", "list")
    assert listed.stdout.splitlines()[-1].split()[2:] == ["confirm", "pay-1", "key_reused"]
    unseen = 13 - len(listed.stdout.splitlines()[1:])
    assert (f"About {unseen} more" in listed.stderr) == (unseen > 0)

    some = earmark("dead-letters", "discard", sent["MessageId"], "nothing")
    assert (some.exit_code, some.stdout) == (1, f"Discarded {sent['MessageId']}: {job}\n")
    assert "nothing" in some.stderr
    assert len(earmark("dead-letters", "discard", "--all").stdout.splitlines()) == 12
    assert by_group() == {}
