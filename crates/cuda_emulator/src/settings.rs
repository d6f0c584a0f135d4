//! The `WARPSMITH_*` variables, and a thread's overrides of them.

use std::cell::Cell;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use crate::board::{BOARDS, Board};
use crate::error::{Result, ensure, error};

const MAX_DEVICES: u32 = 16;

/// The settings that are fixed for the whole process.
pub struct Platform {
    pub board: &'static Board,
    pub is_board_chosen: bool,
    pub devices: u32,
    pub defaults: Settings,
}

#[derive(Clone, Copy, Default)]
pub struct Checks {
    pub memory: bool,
    pub race: bool,
    pub barrier: bool,
    pub init: bool,
}

/// The settings that can differ from launch to launch.
#[derive(Clone, Copy)]
pub struct Settings {
    pub checks: Checks,
    pub seed: Option<u64>,
    /// The linear indices of the block and thread to trace.
    pub trace: Option<(u64, u32)>,
    pub profile: bool,
    pub threads: usize,
    pub loop_limit: u64,
    pub deadlock_after: Duration,
}

const NAMES: [&str; 7] = [
    "WARPSMITH_CHECK",
    "WARPSMITH_SEED",
    "WARPSMITH_TRACE",
    "WARPSMITH_PROFILE",
    "WARPSMITH_THREADS",
    "WARPSMITH_LOOP_LIMIT",
    "WARPSMITH_DEADLOCK_MS",
];

static PLATFORM: LazyLock<Result<Platform>> = LazyLock::new(Platform::from_environment);

thread_local! {
    static OVERRIDDEN: Cell<Option<Settings>> = const { Cell::new(None) };
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().into_owned();
    (!value.is_empty()).then_some(value)
}

fn number<T: FromStr + PartialOrd + From<u8>>(name: &str, text: &str, least: u8) -> Result<T> {
    let value = text.trim().parse().ok().filter(|value| *value >= T::from(least));
    value.ok_or_else(|| {
        error!(InvalidValue, "{name}: `{text}` is not a whole number of at least {least}")
    })
}

impl Platform {
    pub fn get() -> Result<&'static Self> {
        PLATFORM.as_ref().map_err(Clone::clone)
    }

    fn from_environment() -> Result<Self> {
        let chosen = variable("WARPSMITH_BOARD");
        let key = chosen.as_deref().unwrap_or(BOARDS[0].key);
        // A TX1 has the Nano's chip.
        let key = if key == "tx1" { "nano" } else { key };
        let board = BOARDS.iter().find(|board| board.key == key).ok_or_else(|| {
            let keys = BOARDS.each_ref().map(|board| board.key).join(", ");
            error!(InvalidValue, "WARPSMITH_BOARD: `{key}` is not a known board; use one of {keys}")
        })?;
        let name = "WARPSMITH_PROCESSORS";
        let board = match variable(name).map(|text| number::<u16>(name, &text, 1)).transpose()? {
            Some(count) => Box::leak(Box::new(Board { multiprocessors: count.into(), ..*board })),
            None => board,
        };
        let name = "WARPSMITH_DEVICES";
        let devices = variable(name).map_or(Ok(1), |text| number(name, &text, 1))?;
        ensure!(devices <= MAX_DEVICES, InvalidValue, "{name}: at most {MAX_DEVICES} devices");
        let mut defaults = Settings::builtin();
        for name in NAMES {
            defaults.set(name, variable(name).as_deref())?;
        }
        Ok(Self { board, is_board_chosen: chosen.is_some(), devices, defaults })
    }
}

impl Checks {
    const ALL: Self = Self { memory: true, race: true, barrier: true, init: true };

    fn parse(list: &str) -> Result<Self> {
        let mut checks = Self::default();
        for item in list.split(',').map(str::trim) {
            match item {
                "none" => {}
                "all" => checks = Self::ALL,
                "memory" => checks.memory = true,
                "race" => checks.race = true,
                "barrier" => checks.barrier = true,
                "init" => checks.init = true,
                _ => {
                    let known = "all, none, or a list of memory, race, barrier and init";
                    return Err(error!(
                        InvalidValue,
                        "WARPSMITH_CHECK: `{item}` is not a check; use {known}"
                    ));
                }
            }
        }
        Ok(checks)
    }
}

impl Settings {
    fn builtin() -> Self {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        Self {
            checks: Checks { memory: true, barrier: true, ..Checks::default() },
            seed: None,
            trace: None,
            profile: false,
            threads: *CORES,
            loop_limit: u64::MAX,
            deadlock_after: Duration::from_secs(5),
        }
    }

    /// The calling thread's settings.
    pub fn current() -> Result<Self> {
        OVERRIDDEN.get().map_or_else(|| Ok(Platform::get()?.defaults), Ok)
    }

    /// Overrides one variable for the calling thread, or goes back to the environment's value.
    pub fn set_for_thread(name: &str, value: Option<&str>) -> Result {
        let mut settings = Self::current()?;
        settings.set(name, value.or(variable(name).as_deref()))?;
        OVERRIDDEN.set(Some(settings));
        Ok(())
    }

    fn set(&mut self, name: &str, value: Option<&str>) -> Result {
        let builtin = Self::builtin();
        let whole = |least| value.map(|text| number::<u64>(name, text, least)).transpose();
        match name {
            "WARPSMITH_CHECK" => self.checks = value.map_or(Ok(builtin.checks), Checks::parse)?,
            "WARPSMITH_SEED" => self.seed = whole(0)?,
            "WARPSMITH_TRACE" => {
                let pair = |text: &str| match text.split_once(',') {
                    Some((block, thread)) => {
                        Ok((number(name, block, 0)?, number(name, thread, 0)?))
                    }
                    None => {
                        Err(error!(InvalidValue, "{name}: expected `block,thread`, such as `0,5`"))
                    }
                };
                self.trace = value.map(pair).transpose()?;
            }
            "WARPSMITH_PROFILE" => self.profile = value.is_some_and(|on| on != "0"),
            "WARPSMITH_THREADS" => {
                self.threads = whole(1)?.map_or(builtin.threads, |n| n.min(1024) as usize)
            }
            "WARPSMITH_LOOP_LIMIT" => self.loop_limit = whole(1)?.unwrap_or(builtin.loop_limit),
            "WARPSMITH_DEADLOCK_MS" => {
                self.deadlock_after =
                    whole(1)?.map_or(builtin.deadlock_after, Duration::from_millis);
            }
            _ => {
                return Err(error!(
                    InvalidValue,
                    "`{name}` cannot be set; use one of {}",
                    NAMES.join(", ")
                ));
            }
        }
        Ok(())
    }
}
