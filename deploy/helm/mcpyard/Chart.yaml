apiVersion: v2
name: mcpyard
description: A hub between AI agents and their MCP servers
type: application
version: 0.1.0
appVersion: 0.1.0
