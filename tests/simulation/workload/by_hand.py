"""Writes to Items that Earmark did not make, each on a row of its own."""

from botocore.exceptions import ClientError

from tests.simulation.cloud.functions import Run
from tests.simulation.workload.day import line
from tests.simulation.workload.shoppers import reserve


def repair_an_edit_by_hand(day):
    """Somebody spoils the figures in a level's row. Sales go on, and a repair sets them right."""
    random, place = day.random, (f"edited{next(day.numbers)}", "default")
    day.count({place: 6})
    reserve(day, [line(place, quantity=2)])
    for _ in range(3):
        day.spawn(reserve, day, [line(place, quantity=random.randint(1, 3))], delay=random.expovariate(10))
    too_many = random.choice((0, 2))
    if not _edit(day, place, too_many, available=random.choice((-2, 3))):
        return
    day.time.sleep(random.expovariate(10))
    seen = day.callers.get("/stock", itemId=place[0])
    for level in (seen and seen.body.get("levels")) or ():
        outright = {"reserved": level["reserved"] - too_many, "expectedReserved": level["reserved"]}
        day.send("repair", lines=[line(place, **random.choice((outright, {"delta": -too_many})))])


def undo_a_sale_by_hand_and_redo_it(day):
    """A level's row is put back as it was, and then forward again. Both bear the stamps of real commands."""
    place, items = (f"copied{next(day.numbers)}", "default"), day.cloud.dynamodb.tables["Items"]
    day.count({place: 3})
    earlier = items.get(items.key_of(_key(place)))
    reserve(day, [line(place, quantity=2)], holdSeconds=60)
    day.time.sleep(day.random.choice((0, 5)))
    later = items.get(items.key_of(_key(place)))
    is_held = earlier and earlier["count"] != later["count"] and earlier["onHand"] == later["onHand"]
    if is_held and _by_hand(day, "put_item", Item=earlier):
        _by_hand(day, "put_item", Item=later)


def add_and_delete_junk(day):
    """The consumer cannot read it: its id is no level's, or its figure is beyond any ledger."""
    key = {"id": {"S": day.random.choice(("junk", "junk#default"))}}
    _by_hand(day, "put_item", Item=key | {"count": {"N": str(10**30)}})
    _by_hand(day, "delete_item", Key=key)


def _edit(day, place, reserved, available):
    return _by_hand(
        day,
        "update_item",
        Key=_key(place),
        ConditionExpression="attribute_exists(onHand)",
        UpdateExpression="ADD reserved :reserved, #count :available",
        ExpressionAttributeNames={"#count": "count"},
        ExpressionAttributeValues={":reserved": {"N": str(reserved)}, ":available": {"N": str(available)}},
    )


def _by_hand(day, operation, **request):
    """Whether the write went through."""
    try:
        getattr(day.cloud.dynamodb, operation)(Run("hand", 0, 0), TableName="Items", **request)
    except ClientError:
        return False
    return True


def _key(place):
    return {"id": {"S": "#".join(place)}}
