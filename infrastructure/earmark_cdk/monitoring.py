"""The alarms and the dashboard."""

from collections.abc import Mapping, Sequence
from typing import cast

from aws_cdk import Duration
from aws_cdk import aws_apigatewayv2 as apigw
from aws_cdk import aws_cloudwatch as cw
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sns as sns
from constructs import Construct

from earmark_cdk.data import EarmarkData
from earmark_cdk.queues import JobQueue
from earmark_cdk.streams import Streams
from earmark_service.store import schema

_NAMESPACE = "Earmark"
_MINUTE = Duration.minutes(1)
_WARM_UP_MINUTES = 15  # for the rest of the first deploy, and then the first sweep


class Monitoring(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        service: str,
        api: apigw.HttpApi,
        functions: Mapping[str, lambda_.Function],
        data: EarmarkData,
        queues: Sequence[JobQueue],
        streams: Streams,
        alarm_topic: sns.ITopic | None,
    ) -> None:
        super().__init__(scope, id)
        self._service, self._api, self._functions, self._data = service, api, functions, data
        self._queues, self._streams, self._topic = queues, streams, alarm_topic
        alarms = [*self._command_alarms(), *self._throttle_alarms(), *self._background_alarms()]
        dashboard = cw.Dashboard(self, "Dashboard", default_interval=Duration.hours(3))
        dashboard.add_widgets(cw.AlarmStatusWidget(title=service, alarms=alarms, width=24, height=3))
        dashboard.add_widgets(*self._graphs())

    def _command_alarms(self) -> list[cw.Alarm]:
        crashes = [function.metric_errors() for function in self._functions.values()]
        busy_percent = cw.MathExpression(
            # One busy answer in a quiet minute is no trend.
            expression="IF(commands >= 20, 100 * FILL(busy, 0) / commands, 0)",
            using_metrics={"busy": self._own("Outcome.busy"), "commands": self._own("Commands")},
            period=_MINUTE,
        )
        return [
            self._alarm(
                "Errors",
                "A function crashed or timed out, or a command met a bug.",
                _sum([*crashes, self._own("Outcome.internal_error")]),
            ),
            self._alarm("BusyShare", "Over 5% of commands are answered `busy`.", busy_percent, 5, minutes=3),
        ]

    def _throttle_alarms(self) -> list[cw.Alarm]:
        functions = _sum([function.metric_throttles() for function in self._functions.values()])
        alarms = [self._alarm("FunctionThrottles", "Lambda is throttling a function.", functions, minutes=3)]
        # An alarm holds ten metrics. No command waits for Lists, so that table has alarms of its own.
        others = [table for table in schema.TABLES if table is not schema.LISTS]
        for kind in "Read", "Write":
            for prefix, tables, whose in ("", others, ""), ("List", [schema.LISTS], " of Lists"):
                meaning, metric = (
                    f"DynamoDB is throttling {kind.lower()}s{whose}.",
                    self._throttles(kind, tables),
                )
                alarms.append(self._alarm(f"{prefix}{kind}Throttles", meaning, metric, minutes=3))
        return alarms

    def _background_alarms(self) -> list[cw.Alarm]:
        letters = [jobs.dead_letters.metric_approximate_number_of_messages_visible() for jobs in self._queues]
        given_up = [
            _metric("AWS/Lambda", name, {"EventSourceMappingUUID": mapping.ref})
            for mapping in self._streams.mappings
            for name in ("OnFailureDestinationDeliveredEventCount", "DroppedEventCount")
        ]
        return [
            self._alarm("DeadLetters", "A job is in a dead-letter queue.", _sum(letters)),
            self._alarm(
                "IteratorAge",
                "The ledger and events are over a minute behind.",
                self._iterator_age(),
                60_000,
                minutes=5,
            ),
            self._alarm(
                "FailedStreamBatches",
                "A stream record could not be read, or its batch was six hours old.",
                _sum([*given_up, self._own("UnreadableRecords")]),
            ),
            self._alarm(
                "IncompleteTransactions",
                "A transaction still lacks stream records after five minutes.",
                self._own("IncompleteTransactions", "Maximum"),
            ),
            self._alarm(
                "SweeperStalled",
                "No sweep has finished for five minutes, so holds are not expiring.",
                self._own("Sweeps"),
                minutes=5,
                heartbeat=True,
            ),
        ]

    def _graphs(self) -> list[cw.GraphWidget]:
        outcomes = cw.SearchExpression(
            expression=f"SEARCH('{{{_NAMESPACE},service}} service=\"{self._service}\" Outcome', 'Sum', 60)",
            label="${PROP('MetricName')}",
            period=_MINUTE,
        )
        graphs: dict[str, Sequence[cw.IMetric]] = {
            "Outcomes": [outcomes],
            "API latency (ms)": [self._api.metric_latency(statistic=it, label=it) for it in ("p50", "p99")],
            "Gateway errors": [self._api.metric_client_error(), self._api.metric_server_error()],
            "Contention": [self._own("Commands"), self._own("Conflicts"), self._own("Retries")],
            "Consumed capacity": [self._own("ReadUnits"), self._own("WriteUnits")],
            "Function errors": [it.metric_errors(label=name) for name, it in self._functions.items()],
            "Reassembly lag (ms)": [self._own("ReassemblyLag", "p99"), self._iterator_age()],
            "Expiry lateness (ms)": [self._own("ExpiryLateness", "p99")],
            "Oldest job (s)": [
                jobs.queue.metric_approximate_age_of_oldest_message(label=jobs.node.id)
                for jobs in self._queues
            ],
        }
        return [
            cw.GraphWidget(title=title, left=left, width=8, period=_MINUTE) for title, left in graphs.items()
        ]

    def _alarm(
        self,
        id: str,
        meaning: str,
        metric: cw.IMetric,
        threshold: float = 0,
        *,
        minutes: int = 1,
        heartbeat: bool = False,
    ) -> cw.Alarm:
        """Rings after so many minutes above the threshold or, for a heartbeat, of silence."""
        compare, missing = cw.ComparisonOperator, cw.TreatMissingData
        alarm = cw.Alarm(
            self,
            id,
            alarm_name=f"{self._service}/{id}",
            alarm_description=f"{meaning} See {id} in Earmark's docs/operations.md.",
            metric=metric,
            threshold=threshold,
            evaluation_periods=minutes,
            comparison_operator=(
                compare.LESS_THAN_OR_EQUAL_TO_THRESHOLD if heartbeat else compare.GREATER_THAN_THRESHOLD
            ),
            treat_missing_data=missing.BREACHING if heartbeat else missing.NOT_BREACHING,
        )
        if heartbeat:  # or the silence from before the stage existed would ring it
            cast(
                cw.CfnAlarm, alarm.node.default_child
            ).warm_up_configuration = cw.CfnAlarm.WarmUpConfigurationProperty(
                warm_up_period_duration_in_minutes=_WARM_UP_MINUTES
            )
        if self._topic is not None:
            from aws_cdk.aws_cloudwatch_actions import SnsAction  # slow to import, and often not needed

            alarm.add_alarm_action(SnsAction(self._topic))
            alarm.add_ok_action(SnsAction(self._topic))
        return alarm

    def _own(self, name: str, statistic: str = "Sum") -> cw.Metric:
        return _metric(_NAMESPACE, name, {"service": self._service}, statistic)

    def _iterator_age(self) -> cw.Metric:
        return self._functions["stream"].metric("IteratorAge", statistic="Maximum", period=_MINUTE)

    def _throttles(self, kind: str, tables: Sequence[schema.Table]) -> cw.MathExpression:
        """A table's metric leaves out its indexes, though a throttled index throttles the table."""
        metrics = []
        for spec in tables:
            table = {"TableName": self._data.tables[spec.name].table_name}
            parts = [table, *(table | {"GlobalSecondaryIndexName": index.name} for index in spec.indexes)]
            metrics += [_metric("AWS/DynamoDB", f"{kind}ThrottleEvents", part) for part in parts]
        return _sum(metrics)


def _metric(namespace: str, name: str, dimensions: Mapping[str, str], statistic: str = "Sum") -> cw.Metric:
    return cw.Metric(
        namespace=namespace, metric_name=name, dimensions_map=dimensions, statistic=statistic, period=_MINUTE
    )


def _sum(metrics: Sequence[cw.IMetric]) -> cw.MathExpression:
    terms = {f"m{number}": metric for number, metric in enumerate(metrics)}
    return cw.MathExpression(expression=" + ".join(terms), using_metrics=terms, period=_MINUTE)
