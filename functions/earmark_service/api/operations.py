"""Every command and read, as one table.

The gateway's routes and grants, the job types, the events, the stream consumer's decoding, the client's
calls and the OpenAPI document all come from here.
"""

from datetime import datetime
from typing import Literal, NamedTuple

from earmark_service.api import answers, commands, events, problems, queries
from earmark_service.api.commands import Command
from earmark_service.api.events import Transaction
from earmark_service.api.fields import Output
from earmark_service.api.problems import Refusal
from earmark_service.api.queries import Query


class Operation(NamedTuple):
    request: type[Command] | type[Query]
    route: str | None
    """The method and the path. Earmark's own jobs have none."""
    answer: type[Output]
    event: str = ""
    """The detail type of the event for a command that changes anything."""
    refusals: tuple[type[Refusal], ...] = ()
    subject: Literal["reservation", "delivery", "rules", "entitlement", "group"] | None = None
    """The field of the event that carries the answer. A reservation or delivery is named by `id`."""
    access: Literal["checkout", "read", "admin"] = "admin"
    """The least grant that covers it. `read` covers every `GET`, and `admin` covers everything."""
    status: int = 200

    @property
    def method(self) -> str:
        return (self.route or "").partition(" ")[0]

    @property
    def path(self) -> str:
        return (self.route or "").partition(" ")[2]


def _on_reservation(
    request: type[Command], route: str | None, event: str, *refusals: type[Refusal], status: int = 200
) -> Operation:
    return Operation(request, route, answers.Reservation, event, refusals, "reservation", "checkout", status)


def _on_stock(request: type[Command], route: str, event: str, *refusals: type[Refusal]) -> Operation:
    return Operation(request, route, answers.StockReport, event, refusals)


def _on_delivery(
    request: type[Command], route: str | None, event: str, *refusals: type[Refusal], status: int = 200
) -> Operation:
    return Operation(request, route, answers.Delivery, event, refusals, "delivery", status=status)


_STOCK = (problems.InsufficientStock, problems.UnknownItem)
_TAKING = (
    *_STOCK,
    problems.CustomerRequired,
    problems.LimitExceeded,
    problems.NotEntitled,
    problems.NotForSale,
)
_STATUS = (problems.WrongStatus, problems.VersionMismatch)
_EXCEEDS = problems.ExceedsReservation

# fmt: off
OPERATIONS = (
    _on_reservation(commands.Reserve, "POST /reservations", "ReservationHeld",
                    *_TAKING, problems.ReservationExists, status=201),
    _on_reservation(commands.Change, "PATCH /reservations/{id}", "ReservationChanged",
                    *_TAKING, *_STATUS, _EXCEEDS),
    _on_reservation(commands.Confirm, "POST /reservations/{id}/confirm", "ReservationConfirmed",
                    *_TAKING, *_STATUS),
    _on_reservation(commands.Release, "POST /reservations/{id}/release", "ReservationReleased", *_STATUS),
    _on_reservation(commands.Fulfill, "POST /reservations/{id}/fulfill", "ReservationFulfilled",
                    *_STATUS, _EXCEEDS, *_STOCK),
    _on_reservation(commands.Cancel, "POST /reservations/{id}/cancel", "ReservationCancelled",
                    *_STATUS, _EXCEEDS),
    _on_reservation(commands.Return, "POST /reservations/{id}/return", "ReservationReturned",
                    _EXCEEDS, problems.VersionMismatch, *_STOCK),
    _on_reservation(commands.Expire, None, "ReservationExpired"),
    _on_reservation(commands.MarkReady, None, events.PARTLY_READY),
    Operation(commands.Record, "POST /orders", answers.Reservation, "OrderRecorded",
              (problems.UnknownItem, problems.ReservationExists), "reservation", status=201),

    _on_delivery(commands.ExpectDelivery, "POST /deliveries", "DeliveryExpected",
                 problems.DeliveryExists, *_STOCK, status=201),
    _on_delivery(commands.ReviseDelivery, "PATCH /deliveries/{id}", "DeliveryRevised", *_STATUS),
    _on_delivery(commands.ReceiveDelivery, "POST /deliveries/{id}/receive", "DeliveryReceived",
                 *_STATUS, problems.UnknownItem),
    _on_delivery(commands.CloseDelivery, "POST /deliveries/{id}/close", "DeliveryClosed",
                 problems.VersionMismatch),
    _on_delivery(commands.ResumeDelivery, None, ""),

    _on_stock(commands.Count, "POST /stock/counts", "StockCounted", problems.CountMismatch),
    _on_stock(commands.Adjust, "POST /stock/adjustments", "StockAdjusted", *_STOCK),
    _on_stock(commands.Transfer, "POST /stock/transfers", "StockTransferred",
              *_STOCK, problems.WrongStatus, _EXCEEDS),
    _on_stock(commands.Pool, "POST /stock/pools", "StockPooled", *_STOCK),
    _on_stock(commands.Repair, "POST /stock/repairs", "StockRepaired",
              problems.CountMismatch, problems.UnknownItem),
    _on_stock(commands.Remove, "POST /stock/removals", "StockRemoved",
              problems.NotEmpty, problems.UnknownItem),
    Operation(commands.ServeQueue, None, answers.StockReport),

    Operation(commands.GroupLocations, "POST /locations/groups", answers.LocationGroup, "LocationsGrouped",
              (problems.NameTaken,), subject="group"),
    Operation(commands.Configure, "POST /stock/rules", answers.RuleSet, "StockConfigured",
              (problems.UnknownItem, problems.BarcodeTaken, problems.NotEmpty), subject="rules"),
    Operation(commands.Grant, "POST /entitlements/grant", answers.Entitlement, "EntitlementGranted",
              subject="entitlement"),
    Operation(commands.Revoke, "POST /entitlements/revoke", answers.Entitlement, "EntitlementRevoked",
              subject="entitlement"),

    Operation(queries.GetReservation, "GET /reservations/{id}", answers.Reservation, access="checkout"),
    Operation(queries.ListReservations, "GET /reservations", answers.ReservationPage, access="checkout"),
    Operation(queries.GetStock, "GET /stock", answers.LevelPage, access="checkout"),
    Operation(queries.GetAvailability, "GET /availability", answers.Availability, access="checkout"),
    Operation(queries.GetChanges, "GET /stock/changes", answers.Changes, access="read"),
    Operation(queries.GetHolders, "GET /holders", answers.HolderPage, access="read"),
    Operation(queries.GetDelivery, "GET /deliveries/{id}", answers.Delivery, access="read"),
    Operation(queries.ListDeliveries, "GET /deliveries", answers.DeliveryPage, access="read"),
    Operation(queries.GetItems, "GET /items", answers.ItemPage, access="read"),
    Operation(queries.GetLocations, "GET /locations", answers.Locations, access="read"),
    Operation(queries.GetLedger, "GET /ledger", answers.LedgerPage, access="read"),
    Operation(queries.GetTransaction, "GET /transactions/{id}", Transaction, access="read"),
    Operation(queries.ListTransactions, "GET /transactions", events.TransactionPage, access="read"),
)
# fmt: on

ROUTES = [operation for operation in OPERATIONS if operation.route]
COMMANDS = {each.request.type: each for each in OPERATIONS if issubclass(each.request, Command)}
"""Each command's operation by its `type`, as a job or a stored key names it."""


def reservation_id(command: Command) -> str | None:
    """The reservation that a command is about, if it is about one."""
    return getattr(
        command, "id" if COMMANDS[command.type].subject == "reservation" else "reservation_id", None
    )


def delivery_id(command: Command) -> str | None:
    return getattr(command, "id", None) if COMMANDS[command.type].subject == "delivery" else None


def happened_at(command: Command) -> datetime | None:
    """When a movement physically happened, if its command says."""
    return command.fulfilled_at if isinstance(command, commands.Record) else getattr(command, "at", None)
