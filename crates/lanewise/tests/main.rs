mod builtins;
mod check;
mod library;
mod run;
mod support;
