//! The scalar ALU and program control.

use lanewise_gcn_isa::{Format, Inst, Kind, Op, Op::*, Operand};

use crate::Outcome;
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE, image_base};
use crate::operations::{bit_field, first_differing_bit, leading_zeros, trailing_zeros};
use crate::wave::{NOT_SIMULATED, State, Wave};

const MODE: i32 = 1;
const MEMORY_BASES: i32 = 15;
const FLAT_SCRATCH_LOW: i32 = 20;
const FLAT_SCRATCH_HIGH: i32 = 21;
const CYCLES_LOW: i32 = 29;
const CYCLES_HIGH: i32 = 30;
const MESSAGE_REAL_TIME: u16 = 131;
/// The barrier that all the waves of a group share.
const GROUP_BARRIER: i32 = -1;

/// `first` is the `eq` of a run of twelve: six conditions, each signed and unsigned.
fn compare(op: Op, first: Op, a: u64, b: u64) -> bool {
    let index = op as usize - first as usize;
    let order = if index.is_multiple_of(2) { (a as i32).cmp(&(b as i32)) } else { a.cmp(&b) };
    [order.is_eq(), order.is_ne(), order.is_gt(), order.is_ge(), order.is_lt(), order.is_le()][index / 2]
}

fn whole_quads(mask: u64) -> u64 {
    ((mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111_1111_1111_1111) * 15
}

impl Wave {
    pub fn scalar_alu(&mut self, inst: &Inst) -> Outcome {
        let op = inst.op;
        let result = inst.dst[0];
        let [a, b] = [0, 1].map(|index| self.get(inst.src[index], Kind::I64, inst.literal));
        let x = a as i32;
        let y = b as i32;
        let carry = u64::from(self.scc);
        let old = self.get(result, Kind::I64, 0);
        let bits = 32 * u32::from(result.dwords.max(inst.src[0].dwords));
        let all = if result.dwords == 2 { u64::MAX } else { u32::MAX.into() };
        let shift = b as u32 & bits.wrapping_sub(1);
        let keeps = |value: u64| (value, None);
        let tests = |value: u64| (value, Some(value & all != 0));
        let carries = |value: u64| (value, Some(value >> 32 != 0));
        let overflows = |(value, overflow): (i32, bool)| (value as u64, Some(overflow));
        let picks = |first: bool| (if first { a } else { b }, Some(first));
        let only = |condition: bool| (0, Some(condition));
        let [first, second] = [a, b].map(|bits| f32::from_bits(bits as u32));
        let float = |value: f32| keeps(value.to_bits().into());
        let (value, scc) = match op {
            s_add_nc_u64 => keeps(a.wrapping_add(b)),
            s_sub_nc_u64 => keeps(a.wrapping_sub(b)),
            s_mul_u64 => keeps(a.wrapping_mul(b)),
            s_add_f32 => float(first + second),
            s_sub_f32 => float(first - second),
            s_mul_f32 => float(first * second),
            s_min_f32 => float(first.min(second)),
            s_max_f32 => float(first.max(second)),
            s_fmac_f32 => float(first.mul_add(second, f32::from_bits(old as u32))),
            s_cvt_f32_i32 => float(x as f32),
            s_cvt_f32_u32 => float(x as u32 as f32),
            s_cvt_i32_f32 => keeps(first as i32 as u64),
            s_cvt_u32_f32 => keeps((first as u32).into()),
            s_sendmsg_rtn_b32 | s_sendmsg_rtn_b64 if inst.src[0].code == MESSAGE_REAL_TIME => keeps(self.executed),
            s_barrier_signal if x == GROUP_BARRIER => {
                self.has_signalled = true;
                keeps(0)
            }
            s_add_u32 => carries(a + b),
            s_addc_u32 => carries(a + b + carry),
            s_sub_u32 => carries(a.wrapping_sub(b)),
            s_subb_u32 => carries(a.wrapping_sub(b + carry)),
            s_lshl1_add_u32 | s_lshl2_add_u32 | s_lshl3_add_u32 | s_lshl4_add_u32 => {
                carries((a << (1 + op as u32 - s_lshl1_add_u32 as u32)) + b)
            }
            s_add_i32 => overflows(x.overflowing_add(y)),
            s_sub_i32 => overflows(x.overflowing_sub(y)),
            s_addk_i32 => overflows((old as i32).overflowing_add(inst.imm)),
            s_min_i32 => picks(x < y),
            s_max_i32 => picks(x > y),
            s_min_u32 => picks(a < b),
            s_max_u32 => picks(a > b),
            s_mul_i32 => keeps(a * b),
            s_mulk_i32 => keeps(old.wrapping_mul(inst.imm as u64)),
            s_mul_hi_u32 => keeps((a * b) >> 32),
            s_mul_hi_i32 => keeps(((i64::from(x) * i64::from(y)) >> 32) as u64),
            s_abs_i32 => tests(x.unsigned_abs().into()),
            s_absdiff_i32 => tests(x.wrapping_sub(y).unsigned_abs().into()),
            s_cselect_b32 | s_cselect_b64 => keeps(if self.scc { a } else { b }),
            s_and_b32 | s_and_b64 => tests(a & b),
            s_or_b32 | s_or_b64 => tests(a | b),
            s_xor_b32 | s_xor_b64 => tests(a ^ b),
            s_andn2_b32 | s_andn2_b64 => tests(a & !b),
            s_orn2_b32 | s_orn2_b64 => tests(a | !b),
            s_nand_b32 | s_nand_b64 => tests(!(a & b)),
            s_nor_b32 | s_nor_b64 => tests(!(a | b)),
            s_xnor_b32 | s_xnor_b64 => tests(!(a ^ b)),
            s_not_b32 | s_not_b64 => tests(!a),
            s_wqm_b32 | s_wqm_b64 => tests(whole_quads(a)),
            s_lshl_b32 | s_lshl_b64 => tests(a << shift),
            s_lshr_b32 | s_lshr_b64 => tests(a >> shift),
            s_ashr_i32 => tests((x >> shift) as u64),
            s_ashr_i64 => tests((a as i64 >> shift) as u64),
            s_bfe_u32 | s_bfe_u64 => tests(bit_field(a, shift, b as u32 >> 16 & 127, false)),
            s_bfe_i32 => tests(bit_field(x as u64, shift, b as u32 >> 16 & 127, true)),
            s_bfe_i64 => tests(bit_field(a, shift, b as u32 >> 16 & 127, true)),
            s_bfm_b32 | s_bfm_b64 => keeps(((1 << (a as u32 & (bits - 1))) - 1) << shift),
            s_pack_ll_b32_b16 => keeps(a & 0xffff | b << 16),
            s_pack_lh_b32_b16 => keeps(a & 0xffff | b & !0xffff),
            s_pack_hl_b32_b16 => keeps(a >> 16 | b << 16),
            s_pack_hh_b32_b16 => keeps(a >> 16 | b & !0xffff),
            s_mov_b32 | s_mov_b64 => keeps(a),
            s_movk_i32 => keeps(inst.imm as u64),
            s_cmov_b32 | s_cmov_b64 => keeps(if self.scc { a } else { old }),
            s_cmovk_i32 => keeps(if self.scc { inst.imm as u64 } else { old }),
            s_brev_b32 | s_brev_b64 => keeps(a.reverse_bits() >> (64 - bits)),
            s_bitset0_b32 => keeps(old & !(1 << (a & 31))),
            s_bitset1_b32 => keeps(old | 1 << (a & 31)),
            s_bcnt1_i32_b32 | s_bcnt1_i32_b64 => tests(a.count_ones().into()),
            s_ff1_i32_b32 | s_ff1_i32_b64 => keeps(trailing_zeros(a)),
            s_flbit_i32_b32 | s_flbit_i32_b64 => keeps(leading_zeros(a << (64 - bits))),
            s_flbit_i32 => keeps(first_differing_bit(x)),
            s_sext_i32_i8 => keeps(a as i8 as u64),
            s_sext_i32_i16 => keeps(a as i16 as u64),
            s_cmp_eq_u64 => only(a == b),
            s_cmp_lg_u64 => only(a != b),
            s_bitcmp0_b32 | s_bitcmp0_b64 => only(a >> shift & 1 == 0),
            s_bitcmp1_b32 | s_bitcmp1_b64 => only(a >> shift & 1 == 1),
            _ if op.format() == Format::Sopc => only(compare(op, s_cmp_eq_i32, a, b)),
            _ if (s_cmpk_eq_i32..=s_cmpk_le_u32).contains(&op) => {
                let immediate = if op.name().ends_with("u32") { inst.imm & 0xffff } else { inst.imm };
                only(compare(op, s_cmpk_eq_i32, a, immediate as u64))
            }
            s_getpc_b64 => keeps((image_base(self.isa) + self.pc) & 0xffff_ffff_ffff),
            s_setpc_b64 | s_swappc_b64 => {
                let base = image_base(self.isa);
                keeps(base + std::mem::replace(&mut self.pc, a.wrapping_sub(base)))
            }
            s_getreg_b32 | s_setreg_b32 | s_setreg_imm32_b32 => keeps(self.hardware_register(inst, a as u32)?.into()),
            s_waitcnt_vscnt => keeps(0),
            s_movrels_b32 => keeps(self.sgprs[self.relative(inst.src[0]) % 128].into()),
            s_movreld_b32 => {
                self.sgprs[self.relative(result) % 128] = a as u32;
                return Ok(());
            }
            _ => {
                let exec = Operand::new(Operand::EXEC, result.dwords);
                let before = self.get(exec, Kind::Mask, 0);
                let after = match op {
                    s_and_saveexec_b32 | s_and_saveexec_b64 => a & before,
                    s_or_saveexec_b32 | s_or_saveexec_b64 => a | before,
                    s_xor_saveexec_b32 | s_xor_saveexec_b64 => a ^ before,
                    s_andn2_saveexec_b32 | s_andn2_saveexec_b64 => a & !before,
                    s_orn2_saveexec_b32 | s_orn2_saveexec_b64 => a | !before,
                    s_andn1_saveexec_b32 | s_andn1_saveexec_b64 => !a & before,
                    _ => return Err(NOT_SIMULATED.into()),
                };
                self.set(exec, after);
                (before, Some(after & all != 0))
            }
        };
        self.set(result, value);
        self.scc = scc.unwrap_or(self.scc);
        Ok(())
    }

    /// The number within its file of the register M0 places after `operand`.
    pub fn relative(&self, operand: Operand) -> usize {
        usize::from(operand.code & 255) + self.sgprs[usize::from(Operand::M0)] as usize
    }

    fn hardware_register(&mut self, inst: &Inst, value: u32) -> Outcome<u32> {
        let offset = inst.imm >> 6 & 31;
        let size = (inst.imm >> 11 & 31) + 1;
        let mask = u32::MAX >> (32 - size) << offset;
        let contents = match (inst.op, inst.imm & 63) {
            (s_getreg_b32, MODE) => self.mode,
            (s_getreg_b32, CYCLES_LOW) => self.executed as u32,
            (s_getreg_b32, CYCLES_HIGH) => (self.executed >> 32) as u32,
            (s_getreg_b32, MEMORY_BASES) => (SHARED_APERTURE >> 32 | PRIVATE_APERTURE >> 48) as u32,
            (_, MODE) => {
                self.mode = self.mode & !mask | value << offset & mask;
                0
            }
            (s_setreg_b32, FLAT_SCRATCH_LOW | FLAT_SCRATCH_HIGH) => {
                self.flat_scratch_set = true;
                0
            }
            _ => return Err(NOT_SIMULATED.into()),
        };
        Ok((contents & mask) >> offset)
    }

    pub fn program_control(&mut self, inst: &Inst) -> Outcome {
        let taken = match inst.op {
            s_branch => true,
            s_cbranch_scc0 => !self.scc,
            s_cbranch_scc1 => self.scc,
            s_cbranch_vccz => self.mask(Operand::VCC) == 0,
            s_cbranch_vccnz => self.mask(Operand::VCC) != 0,
            s_cbranch_execz => self.exec() == 0,
            s_cbranch_execnz => self.exec() != 0,
            _ => false,
        };
        match inst.op {
            _ if taken => self.pc = self.pc.wrapping_add_signed(4 * i64::from(inst.imm)),
            s_endpgm => self.state = State::Ended,
            s_barrier => self.state = State::AtBarrier,
            s_barrier_wait if inst.imm != GROUP_BARRIER => return Err(NOT_SIMULATED.into()),
            s_barrier_wait if std::mem::take(&mut self.has_signalled) => self.state = State::AtBarrier,
            s_barrier_wait => return Err("the wave waits at a barrier that it has not signalled".into()),
            s_denorm_mode => self.mode = self.mode & !0xf0 | (inst.imm as u32 & 15) << 4,
            s_trap | s_sethalt => return Err("the kernel trapped".into()),
            s_code_end => return Err("the wave ran past the end of the code".into()),
            s_round_mode if inst.imm != 0 => return Err(NOT_SIMULATED.into()),
            _ => {}
        }
        Ok(())
    }
}
