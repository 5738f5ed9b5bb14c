//! Variables, functions, aliases and comdats.

use crate::{Align, Attachments, AttributesId, Const, Function, Origin, Text, Type, handle, keywords};

handle!(GlobalId);
handle!(ComdatId);

keywords!(Linkage {
    External = 0 "external", Appending = 2 "appending", Internal = 3 "internal", ExternWeak = 7 "extern_weak",
    Common = 8 "common", Private = 9 "private", AvailableExternally = 12 "available_externally", Weak = 16 "weak",
    WeakOdr = 17 "weak_odr", LinkOnce = 18 "linkonce", LinkOnceOdr = 19 "linkonce_odr",
});

impl Linkage {
    pub fn is_local(self) -> bool {
        matches!(self, Linkage::Internal | Linkage::Private)
    }
}

keywords!(Visibility { Default = 0 "default", Hidden = 1 "hidden", Protected = 2 "protected", });
keywords!(DllStorage { None = 0 "", Import = 1 "dllimport", Export = 2 "dllexport", });
keywords!(UnnamedAddress { None = 0 "", Global = 1 "unnamed_addr", Local = 2 "local_unnamed_addr", });
keywords!(ThreadLocal {
    None = 0 "", GeneralDynamic = 1 "generaldynamic", LocalDynamic = 2 "localdynamic", InitialExec = 3 "initialexec",
    LocalExec = 4 "localexec",
});
keywords!(ComdatKind {
    Any = 1 "any", ExactMatch = 2 "exactmatch", Largest = 3 "largest", NoDeduplicate = 4 "nodeduplicate",
    SameSize = 5 "samesize",
});

#[derive(Clone, Debug)]
pub struct Comdat {
    pub name: Text,
    pub kind: ComdatKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallingConvention(pub u16);

impl CallingConvention {
    pub const C: Self = Self(0);
    pub const PTX_KERNEL: Self = Self(71);
    pub const SPIR_FUNC: Self = Self(75);
    pub const SPIR_KERNEL: Self = Self(76);
    pub const AMDGPU_VS: Self = Self(87);
    pub const AMDGPU_GS: Self = Self(88);
    pub const AMDGPU_PS: Self = Self(89);
    pub const AMDGPU_CS: Self = Self(90);
    pub const AMDGPU_KERNEL: Self = Self(91);
    pub const AMDGPU_HS: Self = Self(93);
    pub const AMDGPU_LS: Self = Self(95);
    pub const AMDGPU_ES: Self = Self(96);
}

#[derive(Clone, Debug, Default)]
pub struct Variable {
    pub initializer: Option<Const>,
    pub is_constant: bool,
    pub externally_initialized: bool,
    /// Only the list's `function` set is used.
    pub attributes: AttributesId,
    /// As in bitcode: `no_sanitize_address`, `no_sanitize_hwaddress`, `sanitize_memtag`, `sanitize_address_dyninit`.
    pub sanitizers: u8,
    /// As in bitcode: none, tiny, small, kernel, medium, large.
    pub code_model: u8,
}

#[derive(Clone, Debug)]
pub enum GlobalKind {
    Variable(Variable),
    Function(Box<Function>),
    Alias(Const),
    IFunc(Const),
}

#[derive(Clone, Debug)]
pub struct Global {
    /// Change it with `Module::rename`.
    pub name: Text,
    pub kind: GlobalKind,
    /// What the global holds: for a function, its function type.
    pub value_type: Type,
    pub address_space: u32,
    /// The constant that stands for its address.
    pub address: Const,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dll_storage: DllStorage,
    pub thread_local: ThreadLocal,
    pub unnamed_address: UnnamedAddress,
    pub dso_local: bool,
    pub align: Align,
    pub section: Text,
    pub partition: Text,
    pub comdat: Option<ComdatId>,
    pub attachments: Attachments,
    pub origin: Origin,
}

impl Global {
    pub fn as_function(&self) -> Option<&Function> {
        if let GlobalKind::Function(function) = &self.kind { Some(function) } else { None }
    }

    pub fn as_function_mut(&mut self) -> Option<&mut Function> {
        if let GlobalKind::Function(function) = &mut self.kind { Some(function) } else { None }
    }

    pub fn as_variable(&self) -> Option<&Variable> {
        if let GlobalKind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    pub fn is_declaration(&self) -> bool {
        match &self.kind {
            GlobalKind::Variable(variable) => variable.initializer.is_none(),
            GlobalKind::Function(function) => function.is_declaration(),
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => false,
        }
    }

    /// The constants that it names outside any body.
    pub fn constants(&self) -> impl Iterator<Item = Const> {
        let constants = match &self.kind {
            GlobalKind::Variable(variable) => [variable.initializer, None, None],
            GlobalKind::Function(function) => [function.prefix, function.prologue, function.personality],
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(*target), None, None],
        };
        constants.into_iter().flatten()
    }

    pub fn constants_mut(&mut self) -> impl Iterator<Item = &mut Const> {
        let constants = match &mut self.kind {
            GlobalKind::Variable(variable) => [variable.initializer.as_mut(), None, None],
            GlobalKind::Function(function) => {
                [function.prefix.as_mut(), function.prologue.as_mut(), function.personality.as_mut()]
            }
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(target), None, None],
        };
        constants.into_iter().flatten()
    }

    /// Whether `dso_local` follows from the linkage and visibility.
    pub fn is_implicitly_dso_local(&self) -> bool {
        self.linkage.is_local() || (self.visibility != Visibility::Default && self.linkage != Linkage::ExternWeak)
    }
}
