//! Gives registers to the values of a loop's body, and writes its bytes.

use std::mem::offset_of;

use super::{Address, Reach};

/// A vector, named by the position of the instruction that makes it.
pub(super) type Id = usize;

/// What tells one AVX instruction from another.
#[derive(Clone, Copy)]
pub(super) struct Opcode {
    /// 0 for none, and 1 to 3 for 66, F3 and F2.
    pub(super) prefix: u8,
    /// 1 to 3 for 0F, 0F38 and 0F3A.
    pub(super) map: u8,
    pub(super) byte: u8,
    /// Whether it works on 256 bits, and not 128.
    pub(super) is_wide: bool,
    /// The bit that some instructions need for elements of 64 bits.
    pub(super) w: bool,
}

/// The operand that may be in memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operand {
    Value(Id),
    /// So many bytes into a port. If that moves along the row, its elements have this size.
    Port {
        port: usize,
        offset: usize,
        size: Option<usize>,
    },
    /// The constant with this number.
    Constant(usize),
}

/// The byte that ends an instruction.
#[derive(Clone, Copy)]
pub(super) enum Last {
    None,
    Number(u8),
    Value(Id),
}

#[derive(Clone, Copy)]
pub(super) struct Instruction {
    pub(super) opcode: Opcode,
    /// The value that it stores. Without one, it makes a value.
    pub(super) stored: Option<Id>,
    /// The first of two operands.
    pub(super) first: Option<Id>,
    pub(super) operand: Operand,
    pub(super) last: Last,
}

impl Instruction {
    fn reads(&self) -> impl Iterator<Item = Id> {
        let operand = if let Operand::Value(id) = self.operand { Some(id) } else { None };
        let last = if let Last::Value(id) = self.last { Some(id) } else { None };
        [self.stored, self.first, operand, last].into_iter().flatten()
    }
}

#[derive(Default)]
pub(super) struct Body {
    pub(super) instructions: Vec<Instruction>,
    pub(super) constants: Vec<u64>,
}

/// The number of `rcx`, which takes the start of any port that has no register of its own.
const RCX: u8 = 1;
/// The registers that keep the starts of ports, of which all but the first three must be saved. Some processors let no
/// load pass a store whose address is unknown, so a start that had to be loaded would hold up the next round.
const BASES: [u8; 9] = [9, 10, 11, 3, 5, 12, 13, 14, 15];

/// The register of each value, unless there are too few.
fn allocate(instructions: &[Instruction]) -> Option<Vec<u8>> {
    let mut last_read: Vec<usize> = (0..instructions.len()).collect();
    for (at, instruction) in instructions.iter().enumerate() {
        instruction.reads().for_each(|id| last_read[id] = at);
    }
    let (mut registers, mut busy_until) = (Vec::new(), [0; 16]);
    for (at, &last) in last_read.iter().enumerate() {
        // An instruction reads its operands before it writes, so it may write where one of them ends.
        let free = busy_until.iter().position(|&until| until <= at)?;
        busy_until[free] = last;
        registers.push(free as u8);
    }
    Some(registers)
}

/// The constants and then the code of [`Native::run`](super::Native::run), and where that starts. It runs the body for
/// each `step` elements of each row.
pub(super) fn function(body: &Body, reaches: &[Reach], step: usize) -> Option<(Vec<u8>, usize)> {
    let registers = allocate(&body.instructions)?;
    let mut code: Vec<u8> = body.constants.iter().flat_map(|constant| constant.to_le_bytes()).collect();
    let back_to = |code: &mut Vec<u8>, target: usize| {
        code.extend((target as i32 - code.len() as i32 - 4).to_le_bytes())
    };
    let entry = code.len();
    let field = |port: usize, offset: usize| ((port * size_of::<Address>() + offset) as u32).to_le_bytes();
    // `mov register, [rdi + ..]`, for a field of a port's address.
    let fetch = |code: &mut Vec<u8>, register: u8, port: usize, offset: usize| {
        code.extend([0x48 | (register & 8) >> 1, 0x8B, 0x87 | (register & 7) << 3]);
        code.extend(field(port, offset));
    };
    let mut kept = Vec::new();
    for stores in [true, false] {
        for instruction in body.instructions.iter().filter(|it| it.stored.is_some() == stores) {
            match instruction.operand {
                Operand::Port { port, .. } if kept.len() < BASES.len() && !kept.contains(&port) => {
                    kept.push(port)
                }
                _ => {}
            }
        }
    }
    let saved = &BASES[3..kept.len().max(3)];

    // `rdi` has the addresses, `rsi` the columns, `r8` the rows that are left, `rdx` the constants, and `rax` the
    // position in the row.
    code.extend([0xF3, 0x0F, 0x1E, 0xFA]); // endbr64
    saved.iter().for_each(|register| code.extend([0x40 | register >> 3, 0x50 | register & 7])); // push
    code.extend([0x49, 0x89, 0xD0]); // mov r8, rdx
    code.extend([0x48, 0x8D, 0x15]); // lea rdx, [rip + ..]
    back_to(&mut code, 0);
    let row = code.len();
    kept.iter().zip(BASES).for_each(|(&port, base)| fetch(&mut code, base, port, offset_of!(Address, start)));
    code.extend([0x31, 0xC0]); // xor eax, eax
    let top = code.len();
    for (at, &Instruction { opcode, stored, first, operand, last }) in body.instructions.iter().enumerate() {
        let other = match operand {
            Operand::Value(id) => registers[id],
            Operand::Constant(_) => 2, // rdx
            Operand::Port { port, .. } => match kept.iter().position(|&known| known == port) {
                Some(found) => BASES[found],
                None => {
                    fetch(&mut code, RCX, port, offset_of!(Address, start));
                    RCX
                }
            },
        };
        let (own, first) = (registers[stored.unwrap_or(at)], first.map_or(0, |id| registers[id]));
        code.extend([
            0xC4,
            (!own & 8) << 4 | 0x40 | (!other & 8) << 2 | opcode.map,
            u8::from(opcode.w) << 7 | (!first & 15) << 3 | u8::from(opcode.is_wide) << 2 | opcode.prefix,
            opcode.byte,
        ]);
        let (own, other) = ((own & 7) << 3, other & 7);
        let mut memory = |size: Option<usize>, offset: usize| {
            code.extend([0x84 | own, size.map_or(0x20, |size| (size.ilog2() as u8) << 6) | other]);
            code.extend((offset as u32).to_le_bytes());
        };
        match operand {
            Operand::Port { size, offset, .. } => memory(size, offset),
            Operand::Constant(number) => memory(None, 8 * number),
            Operand::Value(_) => code.push(0xC0 | own | other),
        }
        match last {
            Last::None => {}
            Last::Number(number) => code.push(number),
            Last::Value(id) => code.push(registers[id] << 4),
        }
    }
    code.extend([0x48, 0x83, 0xC0, i8::try_from(step).ok()? as u8]); // add rax, step
    code.extend([0x48, 0x39, 0xF0]); // cmp rax, rsi
    code.extend([0x0F, 0x82]); // jb ..
    back_to(&mut code, top);
    code.extend([0x49, 0xFF, 0xC8]); // dec r8
    code.extend([0x75, 2 * saved.len() as u8 + 4]); // jnz past the next two lines
    saved.iter().rev().for_each(|register| code.extend([0x40 | register >> 3, 0x58 | register & 7])); // pop
    code.extend([0xC5, 0xF8, 0x77, 0xC3]); // vzeroupper; ret
    for port in (0..reaches.len()).filter(|&port| reaches[port] == Reach::Moving) {
        fetch(&mut code, RCX, port, offset_of!(Address, leap));
        code.extend([0x48, 0x01, 0x8F]); // add [rdi + ..], rcx
        code.extend(field(port, offset_of!(Address, start)));
    }
    code.push(0xE9); // jmp ..
    back_to(&mut code, row);
    Some((code, entry))
}
