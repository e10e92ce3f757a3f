//! The opcodes that have to be told apart.

pub const NOP: u8 = 0;
pub const ACONST_NULL: u8 = 1;
pub const ICONST_0: u8 = 3;
pub const LCONST_0: u8 = 9;
pub const BIPUSH: u8 = 16;
pub const SIPUSH: u8 = 17;
pub const LDC_W: u8 = 19;
/// Each group of five has the order of [`super::descriptor::Kind`].
pub const ILOAD: u8 = 21;
pub const ALOAD: u8 = 25;
pub const ILOAD_0: u8 = 26;
pub const ALOAD_3: u8 = 45;
pub const ISTORE: u8 = 54;
pub const ASTORE: u8 = 58;
pub const ISTORE_0: u8 = 59;
pub const ASTORE_3: u8 = 78;
pub const IASTORE: u8 = 79;
pub const SASTORE: u8 = 86;
pub const POP: u8 = 87;
pub const POP2: u8 = 88;
pub const DUP: u8 = 89;
pub const DUP_X2: u8 = 91;
pub const DUP2: u8 = 92;
pub const DUP2_X1: u8 = 93;
pub const IINC: u8 = 132;
pub const I2L: u8 = 133;
pub const IFEQ: u8 = 153;
pub const GOTO: u8 = 167;
pub const JSR: u8 = 168;
pub const RET: u8 = 169;
pub const TABLESWITCH: u8 = 170;
pub const LOOKUPSWITCH: u8 = 171;
pub const IRETURN: u8 = 172;
pub const RETURN: u8 = 177;
pub const GETSTATIC: u8 = 178;
pub const PUTSTATIC: u8 = 179;
pub const PUTFIELD: u8 = 181;
pub const INVOKEVIRTUAL: u8 = 182;
pub const INVOKESPECIAL: u8 = 183;
pub const INVOKESTATIC: u8 = 184;
pub const INVOKEINTERFACE: u8 = 185;
pub const INVOKEDYNAMIC: u8 = 186;
pub const NEW: u8 = 187;
pub const ATHROW: u8 = 191;
pub const MONITORENTER: u8 = 194;
pub const WIDE: u8 = 196;
pub const IFNULL: u8 = 198;
pub const IFNONNULL: u8 = 199;
pub const GOTO_W: u8 = 200;
pub const JSR_W: u8 = 201;

/// In bytes, unless it varies or the opcode is unknown.
pub fn length(opcode: u8) -> Option<usize> {
    Some(match opcode {
        TABLESWITCH | LOOKUPSWITCH | WIDE | 202.. => return None,
        BIPUSH | 18 | ILOAD..=ALOAD | ISTORE..=ASTORE | RET | 188 => 2,
        SIPUSH | LDC_W | 20 | IINC | IFEQ..=JSR | GETSTATIC..=INVOKESTATIC => 3,
        NEW | 189 | 192 | 193 | IFNULL | IFNONNULL => 3,
        197 => 4,
        INVOKEINTERFACE | INVOKEDYNAMIC | GOTO_W | JSR_W => 5,
        _ => 1,
    })
}
