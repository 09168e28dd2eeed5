fn main() -> anyhow::Result<()> {
    cfg_select! {
        target_os = "linux" => yard_bench::main(),
        _ => anyhow::bail!("the benchmark needs Linux, for /proc and CPU affinity"),
    }
}
