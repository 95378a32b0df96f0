"""The HTTP API, and who may call which of its routes."""

import json
import re

from aws_cdk import RemovalPolicy, Stack
from aws_cdk import aws_apigatewayv2 as apigw
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk.aws_apigatewayv2_authorizers import HttpIamAuthorizer
from aws_cdk.aws_apigatewayv2_integrations import HttpLambdaIntegration
from constructs import Construct

from earmark_cdk.functions import log_group
from earmark_service.api.operations import ROUTES

_STAGE = "$default"
_ACCESS_LOG = {
    "requestId": "$context.requestId",
    "time": "$context.requestTime",
    "route": "$context.routeKey",
    "status": "$context.status",
    "latencyMs": "$context.responseLatency",
    "caller": "$context.identity.userArn",
    "sourceIp": "$context.identity.sourceIp",
    "error": "$context.error.responseType",
}


class Gateway(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        function: lambda_.IFunction,
        requests_per_second: int,
        removal_policy: RemovalPolicy,
    ) -> None:
        super().__init__(scope, id)
        integration = HttpLambdaIntegration("Function", function, scope_permission_to_route=False)
        self.api = apigw.HttpApi(
            self,
            "Api",
            api_name=self.node.path,
            create_default_stage=False,
            default_authorizer=HttpIamAuthorizer(),
            default_integration=integration,  # so that an unknown path gets the service's own 404
        )
        for route in ROUTES:
            self.api.add_routes(
                path=route.path, methods=[apigw.HttpMethod[route.method]], integration=integration
            )
        function.add_permission(  # the integration's own permission needs a method and a path
            "UnknownPaths",
            principal=iam.ServicePrincipal("apigateway.amazonaws.com"),
            source_arn=self._arn("$default"),
        )
        apigw.CfnStage(
            self,
            "Stage",
            api_id=self.api.api_id,
            stage_name=_STAGE,
            auto_deploy=True,
            default_route_settings=apigw.CfnStage.RouteSettingsProperty(
                throttling_rate_limit=requests_per_second,
                throttling_burst_limit=(requests_per_second + 1) // 2,  # the ratio of AWS's own quotas
            ),
            access_log_settings=apigw.CfnStage.AccessLogSettingsProperty(
                destination_arn=self._access_log_arn(removal_policy), format=json.dumps(_ACCESS_LOG)
            ),
        )

    def grant_checkout(self, grantee: iam.IGrantable) -> iam.Grant:
        # Each pattern ends at its `*`: only there is IAM sure to match a colon, which an id may hold.
        routes = [route.method + route.path for route in ROUTES if route.access == "checkout"]
        return self._grant(grantee, sorted({re.sub("{.*", "*", route) for route in routes}))

    def grant_read(self, grantee: iam.IGrantable) -> iam.Grant:
        return self._grant(grantee, ["GET/*"])

    def grant_all(self, grantee: iam.IGrantable) -> iam.Grant:
        return self._grant(grantee, ["*"])

    def _access_log_arn(self, removal_policy: RemovalPolicy) -> str:
        # Under any other prefix, each group takes room in one policy for the Region, until deploys fail.
        # A stage that is deployed afresh has a new API, so the group that it left behind is not in its way.
        name = f"/aws/vendedlogs/earmark/{self.api.api_id}"
        if removal_policy == RemovalPolicy.RETAIN:  # nor may one be left by a deploy that rolls back
            removal_policy = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE
        return log_group(self, "AccessLogs", removal_policy, name).log_group_arn

    def _grant(self, grantee: iam.IGrantable, paths: list[str]) -> iam.Grant:
        arns = [self._arn(path) for path in paths]
        return iam.Grant.add_to_principal(grantee=grantee, actions=["execute-api:Invoke"], resource_arns=arns)

    def _arn(self, route: str) -> str:
        # The stage is spelled out: a `*` there would also match a method and the start of a path.
        name = f"{_STAGE}/{route}"
        return Stack.of(self).format_arn(service="execute-api", resource=self.api.api_id, resource_name=name)
