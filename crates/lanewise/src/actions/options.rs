//! The command line. Its options are actions, and their order matters.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use lanewise_base::{Diagnostic, Result};

use super::allocation::Size;

const OPTIONS: [(&str, &str, &str); 12] = [
    ("set", "NAME=VALUE", "Give a kernel's parameter or a script's variable numbers between commas, or an allocation"),
    ("alloc", "NAME=ALLOC", "Name an allocation: a picture, an .npy file, or TYPE[:SIZE[:FILE]]"),
    ("invoke", "NAME[=VALUE]", "Call a script's invokable function with these arguments"),
    (
        "launch",
        "KERNEL",
        "Run a kernel with the options from --in to --repeat, which follow it. Not needed for the only kernel",
    ),
    ("in", "ALLOC", "An input, for the next buffer parameter that has no value"),
    ("out", "FILE|NAME", "An output: a new picture or .npy file, or an allocation"),
    ("size", "W[xH[xD]]", "The work-items to run [default: the size of the first input]"),
    ("from", "X[,Y[,Z]]", "The first cell for a script's kernel to run"),
    ("user", "VALUE", "The user data of a script's old-style kernel"),
    ("group", "W[xH[xD]]", "The size of work-groups"),
    ("repeat", "N", "Run the launch this many times"),
    ("save", "NAME=FILE", "Write an allocation or a script's variable to a picture, an .npy or a raw file"),
];

#[derive(Clone, Default)]
pub struct Launch {
    pub kernel: Option<String>,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub size: Option<Size>,
    pub from: Option<[u32; 3]>,
    pub user_data: Option<String>,
    pub group: Option<Size>,
    pub repeat: Option<u64>,
}

pub enum Action {
    Set(String, String),
    Alloc(String, String),
    Invoke(String, String),
    Save(String, PathBuf),
    Launch(Launch),
}

/// Each option's name and value, in the order given.
pub struct Actions(Vec<(&'static str, String)>);

impl Actions {
    /// For OpenCL's kernels, where a launch is implied, after all that prepares it and before all that saves its results.
    pub fn actions_on_kernels(&self) -> Result<Vec<Action>> {
        let mut actions = self.in_order()?;
        if self.0.iter().all(|(option, _)| *option != "launch") {
            let has_launch = actions.iter().any(|action| matches!(action, Action::Launch(_)));
            actions.extend((!has_launch).then(|| Action::Launch(Launch::default())));
            actions.sort_by_key(|action| match action {
                Action::Launch(_) => 1,
                Action::Save(..) => 2,
                _ => 0,
            });
        } else if actions.iter().any(|action| matches!(action, Action::Launch(Launch { kernel: None, .. }))) {
            return Err(Diagnostic::invalid("an option such as `--in` must follow the `--launch` that it belongs to"));
        }
        Ok(actions)
    }

    /// Options with no `--launch` before them make a launch without a name, where the last of them but `--repeat` stands.
    pub fn in_order(&self) -> Result<Vec<Action>> {
        let mut actions = Vec::new();
        let mut current = None;
        for (option, value) in &self.0 {
            if matches!(*option, "in" | "out" | "size" | "from" | "user" | "group" | "repeat") {
                let index = *current.get_or_insert_with(|| {
                    actions.push(Action::Launch(Launch::default()));
                    actions.len() - 1
                });
                if *option != "repeat" && matches!(actions[index], Action::Launch(Launch { kernel: None, .. })) {
                    actions[index..].rotate_left(1);
                    current = Some(actions.len() - 1);
                }
            }
            let wrong = |why: &str| Diagnostic::invalid(format!("`--{option} {value}`: {why}"));
            let pair = || {
                value
                    .split_once('=')
                    .map(|(a, b)| (a.to_owned(), b.to_owned()))
                    .ok_or_else(|| wrong("expected `=` after a name"))
            };
            let size = || Size::parse(value).map_err(|error| wrong(error.message()));
            match (*option, current.map(|index| &mut actions[index])) {
                ("set", _) => actions.push(pair().map(|(name, value)| Action::Set(name, value))?),
                ("alloc", _) => actions.push(pair().map(|(name, value)| Action::Alloc(name, value))?),
                ("save", _) => actions.push(pair().map(|(name, file)| Action::Save(name, file.into()))?),
                ("invoke", _) => {
                    let (name, arguments) = pair().unwrap_or((value.clone(), String::new()));
                    actions.push(Action::Invoke(name, arguments));
                }
                ("from", Some(Action::Launch(launch))) => {
                    let numbers: Option<Vec<u32>> = value.split(',').map(|word| word.trim().parse().ok()).collect();
                    let numbers =
                        numbers.filter(|all| all.len() <= 3).ok_or_else(|| wrong("expected X, X,Y or X,Y,Z"))?;
                    launch.from = Some([0, 1, 2].map(|axis| numbers.get(axis).copied().unwrap_or(0)));
                }
                ("user", Some(Action::Launch(launch))) => launch.user_data = Some(value.clone()),
                ("launch", _) => {
                    current = Some(actions.len());
                    actions.push(Action::Launch(Launch { kernel: Some(value.clone()), ..Launch::default() }));
                }
                ("in", Some(Action::Launch(launch))) => launch.inputs.push(value.clone()),
                ("out", Some(Action::Launch(launch))) => launch.outputs.push(value.clone()),
                ("size", Some(Action::Launch(launch))) => launch.size = Some(size()?),
                ("group", Some(Action::Launch(launch))) => launch.group = Some(size()?),
                ("repeat", Some(Action::Launch(launch))) => {
                    launch.repeat = Some(value.parse().map_err(|_| wrong("expected a count"))?)
                }
                _ => unreachable!("an option of a launch has one by now"),
            }
        }
        Ok(actions)
    }
}

impl FromArgMatches for Actions {
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Actions, clap::Error> {
        let mut given = Vec::new();
        for (option, ..) in OPTIONS {
            let values = matches.get_many::<String>(option).into_iter().flatten().map(|value| (option, value.clone()));
            given.extend(matches.indices_of(option).into_iter().flatten().zip(values));
        }
        given.sort();
        Ok(Actions(given.into_iter().map(|(_, option)| option).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> std::result::Result<(), clap::Error> {
        Actions::from_arg_matches(matches).map(|actions| *self = actions)
    }
}

impl Args for Actions {
    fn augment_args(command: Command) -> Command {
        command.args(OPTIONS.map(|(name, value, help)| {
            Arg::new(name)
                .long(name)
                .value_name(value)
                .help(help)
                .action(ArgAction::Append)
                .help_heading("Actions, in order")
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Actions::augment_args(command)
    }
}
