//! Builds the console into `$OUT_DIR/console`, which the server embeds. If that cannot be done, the
//! folder stays empty, and the server is built without it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, ensure};
use walkdir::WalkDir;

const LOCK: &str = "package-lock.json";
const SOURCES: [&str; 7] =
    [".npmrc", "index.html", "package.json", LOCK, "src", "tsconfig.json", "vite.config.ts"];

fn main() -> anyhow::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").context("cargo sets OUT_DIR")?);
    let bundle = out.join("console");
    SOURCES.iter().for_each(|name| println!("cargo::rerun-if-changed=console/{name}"));
    if let Err(error) = build(&out.join("console-build"), &bundle) {
        println!("cargo::warning=the console is left out. It needs npm and Node 20.19 or later");
        format!("{error:#}").lines().for_each(|line| println!("cargo::warning={line}"));
        ask_to_run_again(&out);
        fs::remove_dir_all(&bundle).ok();
        fs::create_dir(&bundle)?;
    }
    Ok(())
}

/// With npm, every build tries again. Without it, only one that may find it.
fn ask_to_run_again(out: &Path) {
    let mut watched = vec![out.join("absent")];
    if Command::new("npm").arg("--version").output().is_err() {
        println!("cargo::rerun-if-env-changed=PATH");
        watched = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        watched.retain(|folder| folder.is_absolute() && folder.is_dir());
    }
    watched.iter().for_each(|path| println!("cargo::rerun-if-changed={}", path.display()));
}

/// In a copy, since a build must leave its sources as they are.
fn build(copy: &Path, bundle: &Path) -> anyhow::Result<()> {
    for name in SOURCES {
        fs::remove_dir_all(copy.join(name)).ok();
        for entry in WalkDir::new(Path::new("console").join(name)) {
            let entry = entry?;
            if entry.file_type().is_file() {
                let target = copy.join(entry.path().strip_prefix("console")?);
                fs::create_dir_all(target.with_file_name(""))?;
                fs::copy(entry.path(), target)?;
            }
        }
    }
    let (lock, installed) = (fs::read(copy.join(LOCK))?, copy.join("node_modules/.installed"));
    if !fs::read(&installed).is_ok_and(|it| it == lock) {
        let quietly = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"];
        run(Command::new("npm").args(["ci", "--omit=dev"]).args(quietly).current_dir(copy))?;
        fs::write(installed, lock)?;
    }
    let vite = ["node_modules/vite/bin/vite.js", "build", "--emptyOutDir", "--outDir"];
    run(Command::new("node").args(vite).arg(bundle).current_dir(copy))
}

fn run(command: &mut Command) -> anyhow::Result<()> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
