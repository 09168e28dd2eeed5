//! Servers for databases.

use yard_testkit::json;

use crate::real_comparison::harness::{BLOG, SHOP, Server};

#[test]
#[ignore = "scripts/compare runs it"]
fn motherduck() {
    Server::uvx(&["mcp-server-motherduck==1.1.0"])
        .args(&["--db-path", "[ROOT]/home/sales.duckdb", "--read-write"])
        .data(&["home/sales.duckdb"])
        .unstable_files(&[".duckdb"])
        .varying(&["PID #"])
        .known_difference(r"held in (\S+/python3\.\d+|python) ")
        .compare(|run| {
            let sql = |sql| json!({"sql": sql});
            let (a, b) = (run.open("A", SHOP), run.open("B", BLOG));
            a.ok("list_tables", json!({}), &["sales"]);
            b.fails("execute_query", sql("show tables"), &["lock"]);
            a.quit();
            // The lock ends with A's process, which the hub ends after A has gone.
            b.poll("list_tables", json!({}), "tableCount");
            b.ok("execute_query", sql("create table orders as select 42 as total"), &[]);
            b.ok("execute_query", sql("create temp table draft as select 1"), &[]);
            b.ok("execute_query", sql("copy orders to 'orders.csv'"), &[]);

            let c = run.open("C", SHOP);
            c.fails("execute_query", sql("from orders"), &["lock"]);
            b.quit();
            c.poll("execute_query", sql("from orders"), "INTEGER");
            c.fails("execute_query", sql("from draft"), &["does not exist"]);
            let a = run.open("A", SHOP);
            c.quit();
            a.poll("list_tables", json!({}), "orders");
            a.quit();
        });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn sqlite() {
    // It crashes with version 2 of the SDK, so the index has only the one of its time.
    Server::uvx(&["mcp-server-sqlite==2025.4.25", "mcp<2"]).compare(|run| {
        run.take_turns(|session| {
            let query = |query: &str| json!({"query": query});
            session.ok("create_table", query("CREATE TABLE IF NOT EXISTS visits (who)"), &[]);
            let insert = format!("INSERT INTO visits VALUES ('{}')", session.name);
            session.ok("write_query", query(&insert), &["affected_rows"]);
            session.ok("read_query", query("SELECT * FROM visits"), &[session.name]);
            session.ok("read_query", query("SELECT * FROM nothing_here"), &["error"]);
            let insight = format!("{} was here", session.name);
            session.ok("append_insight", json!({"insight": insight}), &[]);
            session.request("resources/read", json!({"uri": "memo://insights"}), &[&insight]);
        });
    });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn postgres() {
    // Nothing listens there.
    let url = "postgresql://ada:s3cret@127.0.0.1:5432/shop";
    Server::npx("@modelcontextprotocol/server-postgres@0.6.2").args(&[url]).compare(|run| {
        run.take_turns(|session| session.fails("query", json!({"sql": "select 1"}), &["ECONNREFUSED"]));
    });
}
