//! `__attribute__((...))` and `[[...]]`.

use lanewise_base::Diagnostic;
use lanewise_llvm::Align;

use super::Parser;
use crate::limits;
use crate::messages::Outcome;
use crate::preprocess::Unroll;
use crate::sources::Position;
use crate::token::{Keyword, TokenKind};
use crate::tree::{KernelHints, Traits};
use crate::types::{Space, Ty};

/// What `aligned` means without a number.
const DEFAULT_ALIGNMENT: u64 = 16;

const UNDERSTOOD: &str = "address_space aligned always_inline ext_vector_type intel_reqd_sub_group_size kernel noinline \
    noreturn opencl_constant opencl_generic opencl_global opencl_local opencl_private opencl_unroll_hint overloadable \
    packed reqd_work_group_size vec_type_hint vector_size weak work_group_size_hint";
/// Hints and promises, which change no result.
const IGNORED: &str = "align_value amdgpu_flat_work_group_size amdgpu_max_num_work_groups amdgpu_num_sgpr \
    amdgpu_num_vgpr amdgpu_waves_per_eu annotate artificial assume_aligned cold const convergent deprecated endian \
    fallthrough flatten format gnu_inline hot leaf likely malloc may_alias maybe_unused minsize no_sanitize nodebug \
    nodiscard noduplicate noescape nomerge nonnull nosvm nothrow optnone pure returns_nonnull section target \
    uninitialized unlikely unused used visibility warn_unused_result";
/// These change what a program means.
const REFUSED: &str = "alias cleanup constructor destructor enable_if ifunc matrix_type mode ms_struct \
    scalar_storage_order transparent_union weakref";

#[derive(Clone, Copy)]
pub enum VectorSize {
    Lanes(u128),
    Bytes(u128),
}

#[derive(Clone, Copy, Default)]
pub struct Attributes {
    pub traits: Traits,
    pub hints: KernelHints,
    pub align: Align,
    pub is_packed: bool,
    pub vector: Option<VectorSize>,
    pub space: Space,
    pub unroll: Option<Unroll>,
}

fn is_in(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|known| known == name)
}

pub fn is_known_attribute(name: &str) -> bool {
    [UNDERSTOOD, IGNORED].iter().any(|list| is_in(list, name.trim_matches('_')))
}

impl Parser<'_> {
    pub(super) fn is_at_attribute(&mut self) -> bool {
        self.is(TokenKind::Keyword(Keyword::Attribute))
            || (self.is(TokenKind::LeftBracket) && self.peek(1).kind == TokenKind::LeftBracket)
    }

    /// Adds any that stand here to `attributes`.
    pub(super) fn attributes(&mut self, attributes: &mut Attributes) -> Outcome<()> {
        while self.is_at_attribute() {
            if self.eat_keyword(Keyword::Attribute) {
                self.parenthesized(|this| this.parenthesized(|this| this.attribute_list(attributes)))?;
            } else {
                self.advance();
                self.advance();
                self.nested(|this| this.attribute_list(attributes))?;
                self.expect(TokenKind::RightBracket)?;
                self.expect(TokenKind::RightBracket)?;
            }
        }
        Ok(())
    }

    fn attribute_list(&mut self, attributes: &mut Attributes) -> Outcome<()> {
        loop {
            if matches!(self.token.kind, TokenKind::Identifier | TokenKind::Keyword(_)) {
                let mut name = self.advance();
                // As in `gnu::aligned`.
                if self.eat(TokenKind::Colon) {
                    self.expect(TokenKind::Colon)?;
                    name = self.advance();
                }
                let word = String::from_utf8_lossy(name.spelling(&self.input.names)).trim_matches('_').to_owned();
                self.attribute(&word, name.at, attributes)?;
            }
            if !self.eat(TokenKind::Comma) {
                return Ok(());
            }
        }
    }

    fn attribute(&mut self, name: &str, at: Position, attributes: &mut Attributes) -> Outcome<()> {
        let has_operands = self.is(TokenKind::LeftParen) && self.peek(1).kind != TokenKind::RightParen;
        let number = |this: &mut Self| this.parenthesized(Self::integer_constant);
        match name {
            "aligned" => {
                let bytes = if has_operands { number(self)? } else { DEFAULT_ALIGNMENT.into() };
                self.raise_alignment(attributes, bytes, at)?;
            }
            "packed" => attributes.is_packed = true,
            "ext_vector_type" => attributes.vector = Some(VectorSize::Lanes(number(self)?)),
            "vector_size" => attributes.vector = Some(VectorSize::Bytes(number(self)?)),
            "overloadable" => attributes.traits |= Traits::OVERLOADABLE,
            "noinline" => attributes.traits |= Traits::NO_INLINE,
            "always_inline" => attributes.traits |= Traits::ALWAYS_INLINE,
            "noreturn" => attributes.traits |= Traits::NO_RETURN,
            "weak" => attributes.traits |= Traits::WEAK,
            "kernel" if !self.language.is_opencl() => attributes.traits |= Traits::KERNEL,
            "reqd_work_group_size" => attributes.hints.required_group = Some(self.parenthesized(Self::group_size)?),
            "work_group_size_hint" => attributes.hints.likely_group = Some(self.parenthesized(Self::group_size)?),
            "intel_reqd_sub_group_size" => attributes.hints.required_sub_group = Some(self.parenthesized(Self::size)?),
            "vec_type_hint" => attributes.hints.vector_type = Some(self.parenthesized(Self::type_name)?),
            "opencl_unroll_hint" => attributes.unroll = Some(Unroll::by(if has_operands { number(self)? } else { 0 })),
            "address_space" if self.language.is_opencl() => {
                let space = usize::try_from(number(self)?).ok().and_then(|number| Space::NUMBERED.get(number));
                attributes.space = *space.ok_or_else(|| self.unsupported(at, "an address space of this number"))?;
            }
            _ => {
                let is_named = |space: &Space| name.strip_prefix("opencl_") == Some(space.name());
                if let Some(space) = Space::NUMBERED.into_iter().find(is_named).filter(|_| self.language.is_opencl()) {
                    attributes.space = space;
                } else if is_in(REFUSED, name) {
                    return Err(self.unsupported(at, format!("the attribute `{name}`")));
                } else if !is_in(IGNORED, name) {
                    self.warn(at, format!("the attribute `{name}` is unknown, and has no effect"));
                }
            }
        }
        if self.is(TokenKind::LeftParen) { self.skip_brackets() } else { Ok(()) }
    }

    pub(super) fn raise_alignment(&mut self, attributes: &mut Attributes, bytes: u128, at: Position) -> Outcome<()> {
        if !bytes.is_power_of_two() || bytes > limits::ALIGNMENT.into() {
            return Err(self.error(at, format!("an alignment must be a power of two, up to {}", limits::ALIGNMENT)));
        }
        attributes.align = Align(attributes.align.0.max(Align::from_bytes(bytes as u64).0));
        Ok(())
    }

    fn size(&mut self) -> Outcome<u32> {
        let at = self.token.at;
        let size = u32::try_from(self.integer_constant()?).ok().filter(|&size| size > 0);
        size.ok_or_else(|| self.error(at, "this size must be positive, and fit in 32 bits"))
    }

    fn group_size(&mut self) -> Outcome<[u32; 3]> {
        let mut sizes = [self.size()?, 1, 1];
        for size in &mut sizes[1..] {
            self.expect(TokenKind::Comma)?;
            *size = self.size()?;
        }
        Ok(sizes)
    }

    /// Takes out the attributes that change the type of a declaration's specifiers, and applies them.
    pub(super) fn apply_to_type(&mut self, mut ty: Ty, attributes: &mut Attributes, at: Position) -> Outcome<Ty> {
        if attributes.space != Space::Unstated {
            ty.space = std::mem::take(&mut attributes.space);
        }
        let Some(size) = attributes.vector.take() else { return Ok(ty) };
        let Some(scalar) = self.program.types.scalar(ty).filter(|_| ty.id != Ty::BOOL.id) else {
            return Err(self.error(at, format!("there are no vectors of `{}`", self.spell(ty))));
        };
        let lanes = match size {
            VectorSize::Lanes(lanes) => lanes,
            VectorSize::Bytes(bytes) if bytes.is_multiple_of(scalar.bytes().into()) => {
                bytes / u128::from(scalar.bytes())
            }
            VectorSize::Bytes(_) => return Err(self.error(at, "the size of a vector must be a multiple of its lane's")),
        };
        if !(2..=limits::VECTOR_LANES.into()).contains(&lanes) {
            let error = Diagnostic::unsupported(format!("a vector of {lanes} lanes"));
            return Err(self.report(at, error.help(format!("vectors have 2 to {}", limits::VECTOR_LANES))));
        }
        Ok(self.program.types.number(scalar, lanes as u32).within(ty))
    }
}
