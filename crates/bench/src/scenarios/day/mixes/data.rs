//! Ten servers of someone who builds a web shop and its reports. They were chosen without regard to mcpyard's
//! profiles, and should stay so.

use super::{Call, Mix, Server};

pub static MIX: Mix = Mix {
    name: "data",
    servers: &[
        Server::npx("dbhub", "@bytebase/dbhub@2.1.0", &["--transport", "stdio", "--dsn", "{database}"]),
        Server::uvx("duckdb", "mcp-server-motherduck==1.1.0", &["--db-path", ":memory:", "--read-write"]),
        Server::uvx("excel", "excel-mcp-server==2.2.2", &["stdio", "--allow-dir", "."]),
        Server::uvx("markitdown", "markitdown-mcp==0.0.1a8", &[]),
        Server::uvx("analyzer", "mcp-server-analyzer==0.4.1", &[]),
        Server::npx("eslint", "@eslint/mcp@0.3.17", &[]),
        Server::npx("shadcn", "shadcn@4.24.4", &["mcp"]),
        Server::npx("next-devtools", "next-devtools-mcp@0.4.0", &[]),
        Server::npx("notion", "@notionhq/notion-mcp-server@2.7.0", &[])
            .env(&[("NOTION_TOKEN", "ntn_not_a_token")]),
        Server::npx("sentry", "@sentry/mcp-server@4.9.0", &[])
            .env(&[("SENTRY_ACCESS_TOKEN", "sntryu_not_a_token")]),
    ],
    sessions: [
        [DBHUB, DUCKDB, EXCEL_WRITE],
        [ESLINT, NEXT, DBHUB],
        [MARKITDOWN, DUCKDB_WRITE, ANALYZER],
        [ESLINT, SHADCN, NEXT],
        [DBHUB, ANALYZER, DUCKDB],
        [ESLINT, DBHUB, MARKITDOWN],
        [DUCKDB, EXCEL_WRITE, MARKITDOWN],
        [NEXT, SHADCN, ESLINT],
        [DBHUB, DUCKDB_WRITE, ANALYZER],
        [ESLINT, DBHUB, ANALYZER],
    ],
};

const DBHUB: Call =
    Call::new("dbhub", "execute_sql", r#"{"sql": "SELECT name FROM products WHERE id = 2"}"#, "kettle");
const DUCKDB: Call =
    Call::new("duckdb", "execute_query", r#"{"sql": "SELECT sum(total) FROM 'orders.csv'"}"#, "4711");
const DUCKDB_WRITE: Call = Call::new(
    "duckdb",
    "execute_query",
    r#"{"sql": "COPY (SELECT sum(total) FROM 'orders.csv') TO 'revenue.csv'"}"#,
    "Count",
)
.writes("grep 4711 revenue.csv");
const EXCEL_WRITE: Call =
    Call::new("excel", "create_workbook", r#"{"path": "report.xlsx", "sheets": ["Sales"]}"#, "report.xlsx")
        .writes("test -s report.xlsx");
const MARKITDOWN: Call = Call::new(
    "markitdown",
    "convert_to_markdown",
    r#"{"uri": "file://{worktree}/orders.csv"}"#,
    "| kettle | 711 |",
);
const ANALYZER: Call = Call::new("analyzer", "ruff-check", r#"{"code": "import os\n"}"#, "F401");
const ESLINT: Call =
    Call::new("eslint", "lint-files", r#"{"filePaths": ["{worktree}/cart.js"]}"#, "no-unused-vars");
const SHADCN: Call = Call::new("shadcn", "get_project_registries", "{}", "@shop");
const NEXT: Call = Call::new("next-devtools", "nextjs_docs", r#"{"topic": "routing"}"#, "16.0.0");
