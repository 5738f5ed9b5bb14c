mod amdgcn;
mod builtins;
mod check;
mod library;
mod llvm;
mod run;
mod spirv;
mod support;
