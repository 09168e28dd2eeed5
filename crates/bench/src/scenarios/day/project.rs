//! The git repository in which a side's sessions work.

use std::path::PathBuf;

use anyhow::Result;

use crate::harness::Subject;

const FILES: [(&str, &str); 8] = [
    (".gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n"),
    (
        "memory.jsonl",
        r#"{"type":"entity","name":"shop","entityType":"project","observations":["Deploys on Tuesdays"]}"#,
    ),
    ("shop/orders.csv", "product,total\nteapot,4000\nkettle,711\n"),
    ("shop/cart.js", "const unused = 1;\n"),
    ("shop/eslint.config.mjs", "export default [{ rules: { 'no-unused-vars': 'error' } }];\n"),
    ("shop/package.json", r#"{"dependencies": {"next": "16.0.0"}}"#),
    ("shop/tsconfig.json", r#"{"compilerOptions": {"baseUrl": ".", "paths": {"@/*": ["./*"]}}}"#),
    (
        "shop/components.json",
        r#"{
            "style": "new-york",
            "tailwind": {"config": "", "css": "app.css", "baseColor": "neutral", "cssVariables": true},
            "aliases": {"components": "@/components", "utils": "@/lib/utils"},
            "registries": {"@shop": "http://127.0.0.1/{name}.json"}
        }"#,
    ),
];

#[derive(Clone)]
pub struct Worktree {
    pub path: PathBuf,
    branch: String,
}

impl Worktree {
    /// Makes the repository, and returns its own worktree.
    pub async fn init(subject: &Subject) -> Result<Worktree> {
        for (name, text) in FILES {
            subject.write(name, text)?;
        }
        subject.run(&["sh", "-ec", "cd shop; git init -b main; git add .; git commit -m Start"]).await?;
        Worktree::with_draft(subject, "shop", "main")
    }

    pub async fn add(subject: &Subject, branch: &str) -> Result<Worktree> {
        subject.run(&["git", "-C", "shop", "worktree", "add", "--quiet", &format!("../{branch}")]).await?;
        Worktree::with_draft(subject, branch, branch)
    }

    /// The draft names its branch, so that an answer from another worktree shows.
    fn with_draft(subject: &Subject, folder: &str, branch: &str) -> Result<Worktree> {
        subject.write(&format!("{folder}/draft.md"), &format!("Draft of {branch}\n"))?;
        Ok(Worktree { path: subject.home.path().join(folder), branch: branch.into() })
    }

    pub fn fill_in(&self, text: &str) -> String {
        text.replace("{worktree}", &self.path.to_string_lossy()).replace("{branch}", &self.branch)
    }

    pub async fn shell(&self, subject: &Subject, script: &str) -> Result<String> {
        subject.run(&["env", "-C", &self.path.to_string_lossy(), "sh", "-c", script]).await
    }
}
