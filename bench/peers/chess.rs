//! `examples/chess/chess.swath` in Rust, function for function. The benchmark builds it with
//! `-C opt-level=3 -C target-cpu=native`. All is safe Rust but the C entry and the two BMI2 intrinsics.

use std::arch::x86_64::{_pdep_u64, _pext_u64};

/// # Safety
/// `fen` points to `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn perft(fen: *const u8, length: usize, depth: u32, result: &mut u64) -> i32 {
    // SAFETY: the caller's promise.
    *result = count_from_fen(unsafe { std::slice::from_raw_parts(fen, length) }, depth);
    0
}

fn pext(bits: u64, mask: u64) -> u64 {
    // SAFETY: only `slide_by_table` calls this, and only where BMI2 is enabled.
    unsafe { _pext_u64(bits, mask) }
}

fn pdep(bits: u64, mask: u64) -> u64 {
    // SAFETY: as for `pext`.
    unsafe { _pdep_u64(bits, mask) }
}

/// Counts the positions that lie `depth` half-moves after the one that `fen` describes.
fn count_from_fen(fen: &[u8], depth: u32) -> u64 {
    let position = parse_fen(fen);
    count_leaves(&position, depth)
}

fn count_leaves(position: &Position, depth: u32) -> u64 {
    if depth == 0 {
        return 1;
    }
    let mut list = MoveList { moves: [0; 256], count: 0 };
    generate_moves(position, &mut list);
    let mut leaves = 0;
    for i in 0..list.count {
        let next = play(position, list.moves[i]);
        if !in_check(&next, position.side) {
            leaves += if depth == 1 { 1 } else { count_leaves(&next, depth - 1) };
        }
    }
    leaves
}

// Bit helpers.

const fn bit(square: usize) -> u64 {
    1 << square
}

fn contains(board: u64, square: usize) -> bool {
    board & bit(square) != 0
}

const fn below(square: usize) -> u64 {
    bit(square) - 1
}

fn lowest(board: u64) -> usize {
    board.trailing_zeros() as usize
}

const fn highest(board: u64) -> usize {
    63 - board.leading_zeros() as usize
}

fn pop_lowest(board: u64) -> u64 {
    board & (board - 1)
}

fn forward(board: u64, side: usize) -> u64 {
    if side == WHITE { board << 8 } else { board >> 8 }
}

fn sideways(board: u64) -> u64 {
    (board & !FILE_H) << 1 | (board & !FILE_A) >> 1
}

// Attacks.

const FILE_A: u64 = 0x0101_0101_0101_0101;
const FILE_H: u64 = FILE_A << 7;
const RANK_1: u64 = 0xff;
const LAST_RANKS: u64 = RANK_1 | RANK_1 << 56;

static KNIGHT_ATTACKS: [u64; 64] = leaps((1, 2), (2, 1));
static KING_ATTACKS: [u64; 64] = leaps((1, 0), (1, 1));
static RANKS: [u64; 64] = lines(1, 0);
static FILES: [u64; 64] = lines(0, 1);
static DIAGONALS: [u64; 64] = lines(1, 1);
static ANTIDIAGONALS: [u64; 64] = lines(1, -1);
/// The attacks along a line of eight, by the slider's place and then by the six inner squares.
static LINE_ATTACKS: [u8; 512] = line_attacks();

/// The square at an offset from another, or no square if that is off the board.
const fn offset(square: usize, files: i32, ranks: i32) -> u64 {
    let (file, rank) = (square as i32 % 8 + files, square as i32 / 8 + ranks);
    if file >= 0 && file < 8 && rank >= 0 && rank < 8 { bit((8 * rank + file) as usize) } else { 0 }
}

/// For each square, where two leaps lead when they are turned in all four directions.
const fn leaps(first: (i32, i32), second: (i32, i32)) -> [u64; 64] {
    let mut table = [0; 64];
    let mut square = 0;
    while square < 64 {
        table[square] = turns(square, first.0, first.1) | turns(square, second.0, second.1);
        square += 1;
    }
    table
}

const fn turns(square: usize, x: i32, y: i32) -> u64 {
    offset(square, x, y) | offset(square, -y, x) | offset(square, -x, -y) | offset(square, y, -x)
}

/// For each square, the whole line through it in one direction.
const fn lines(files: i32, ranks: i32) -> [u64; 64] {
    let mut table = [0; 64];
    let mut square = 0;
    while square < 64 {
        let mut steps = -7;
        while steps < 8 {
            table[square] |= offset(square, steps * files, steps * ranks);
            steps += 1;
        }
        square += 1;
    }
    table
}

const fn line_attacks() -> [u8; 512] {
    let mut table = [0; 512];
    let mut i = 0;
    while i < 512 {
        table[i] = slide_by_subtraction(i / 64, RANK_1, (i as u64 % 64) << 1) as u8;
        i += 1;
    }
    table
}

/// The squares of `line` that a slider on `square` attacks.
fn slide_along(square: usize, line: u64, occupied: u64) -> u64 {
    if cfg!(target_feature = "bmi2") {
        slide_by_table(square, line, occupied)
    } else {
        slide_by_subtraction(square, line, occupied)
    }
}

fn slide_by_table(square: usize, line: u64, occupied: u64) -> u64 {
    let place = (line & below(square)).count_ones() as usize;
    let inner = (pext(occupied, line) >> 1 & 63) as usize;
    pdep(LINE_ATTACKS[64 * place + inner] as u64, line)
}

/// The borrow runs from the nearest blocker below to the nearest above.
const fn slide_by_subtraction(square: usize, line: u64, occupied: u64) -> u64 {
    let others = line & !bit(square);
    let lower = others & occupied & below(square);
    let upper = others & occupied & !below(square);
    others & (upper ^ upper.wrapping_sub(bit(highest(lower | 1))))
}

fn bishop_attacks(square: usize, occupied: u64) -> u64 {
    slide_along(square, DIAGONALS[square], occupied) | slide_along(square, ANTIDIAGONALS[square], occupied)
}

fn rook_attacks(square: usize, occupied: u64) -> u64 {
    slide_along(square, RANKS[square], occupied) | slide_along(square, FILES[square], occupied)
}

fn pawn_attacks(square: usize, side: usize) -> u64 {
    sideways(forward(bit(square), side))
}

// Positions.

const WHITE: usize = 0;
const BLACK: usize = 1;

const PAWN: usize = 0;
const KNIGHT: usize = 1;
const BISHOP: usize = 2;
const ROOK: usize = 3;
const QUEEN: usize = 4;
const KING: usize = 5;

struct Position {
    pieces: [u64; 6],
    colours: [u64; 2],
    side: usize,
    /// The rooks that may still castle.
    castling: u64,
    /// The square that a pawn has just skipped, if any.
    en_passant: u64,
}

fn occupied(position: &Position) -> u64 {
    position.colours[WHITE] | position.colours[BLACK]
}

fn pieces_of(position: &Position, side: usize, piece: usize) -> u64 {
    position.pieces[piece] & position.colours[side]
}

/// Whether the opponent of `side` attacks `square`.
fn is_attacked(position: &Position, square: usize, side: usize) -> bool {
    let queens = position.pieces[QUEEN];
    let attackers = pawn_attacks(square, side) & position.pieces[PAWN]
        | KNIGHT_ATTACKS[square] & position.pieces[KNIGHT]
        | KING_ATTACKS[square] & position.pieces[KING]
        | bishop_attacks(square, occupied(position)) & (position.pieces[BISHOP] | queens)
        | rook_attacks(square, occupied(position)) & (position.pieces[ROOK] | queens);
    attackers & position.colours[side ^ 1] != 0
}

fn in_check(position: &Position, side: usize) -> bool {
    is_attacked(position, lowest(pieces_of(position, side, KING)), side)
}

/// The position after a move.
fn play(position: &Position, packed: u16) -> Position {
    let (from, to, piece) = unpack(packed);
    let (us, them) = (position.side, position.side ^ 1);
    let mut next = Position {
        pieces: position.pieces,
        colours: position.colours,
        side: them,
        castling: position.castling & !(bit(from) | bit(to)),
        en_passant: 0,
    };
    remove(&mut next, bit(from) | bit(to));
    place(&mut next, us, piece, bit(to));
    if piece == PAWN {
        if contains(position.en_passant, to) {
            remove(&mut next, forward(bit(to), them));
        }
        next.en_passant = forward(bit(from), us) & forward(bit(to), them);
    } else if piece == KING {
        next.castling &= !home_rank(us);
        if to == from + 2 || from == to + 2 {
            remove(&mut next, bit(if to > from { from + 3 } else { from - 4 }));
            place(&mut next, us, ROOK, bit((from + to) / 2));
        }
    }
    next
}

fn home_rank(side: usize) -> u64 {
    RANK_1 << 56 * side
}

fn place(position: &mut Position, side: usize, piece: usize, squares: u64) {
    position.pieces[piece] |= squares;
    position.colours[side] |= squares;
}

fn remove(position: &mut Position, squares: u64) {
    for piece in 0..6 {
        position.pieces[piece] &= !squares;
    }
    position.colours[WHITE] &= !squares;
    position.colours[BLACK] &= !squares;
}

// Moves.

struct MoveList {
    moves: [u16; 256],
    count: usize,
}

/// `piece` is what stands on `to` afterwards, so a promotion needs no flag.
fn push(list: &mut MoveList, from: usize, to: usize, piece: usize) {
    list.moves[list.count] = (from | to << 6 | piece << 12) as u16;
    list.count += 1;
}

fn unpack(packed: u16) -> (usize, usize, usize) {
    let bits = packed as usize;
    (bits & 63, bits >> 6 & 63, bits >> 12)
}

/// Lists every move, even those that leave the mover's king in check.
fn generate_moves(position: &Position, list: &mut MoveList) {
    let all = occupied(position);
    pawn_moves(position, list);
    piece_moves(position, list, KNIGHT, |from| KNIGHT_ATTACKS[from]);
    piece_moves(position, list, BISHOP, |from| bishop_attacks(from, all));
    piece_moves(position, list, ROOK, |from| rook_attacks(from, all));
    piece_moves(position, list, QUEEN, |from| bishop_attacks(from, all) | rook_attacks(from, all));
    piece_moves(position, list, KING, |from| KING_ATTACKS[from]);
    castling_moves(position, list);
}

fn piece_moves(position: &Position, list: &mut MoveList, piece: usize, attacks: impl Fn(usize) -> u64) {
    let mut movers = pieces_of(position, position.side, piece);
    while movers != 0 {
        let from = lowest(movers);
        push_all(list, from, attacks(from) & !position.colours[position.side], piece);
        movers = pop_lowest(movers);
    }
}

fn pawn_moves(position: &Position, list: &mut MoveList) {
    let us = position.side;
    let empty = !occupied(position);
    let prey = position.colours[us ^ 1] | position.en_passant;
    let third_rank = forward(forward(home_rank(us), us), us);
    let mut pawns = pieces_of(position, us, PAWN);
    while pawns != 0 {
        let from = lowest(pawns);
        let step = forward(bit(from), us) & empty;
        let targets = step | forward(step & third_rank, us) & empty | pawn_attacks(from, us) & prey;
        if targets & LAST_RANKS == 0 {
            push_all(list, from, targets, PAWN);
        } else {
            for promotion in KNIGHT..=QUEEN {
                push_all(list, from, targets, promotion);
            }
        }
        pawns = pop_lowest(pawns);
    }
}

fn push_all(list: &mut MoveList, from: usize, mut targets: u64, piece: usize) {
    while targets != 0 {
        push(list, from, lowest(targets), piece);
        targets = pop_lowest(targets);
    }
}

fn castling_moves(position: &Position, list: &mut MoveList) {
    let us = position.side;
    let king = 56 * us + 4;
    // A rook that sees its king has nothing in between.
    let mut rooks = position.castling & slide_along(king, home_rank(us), occupied(position));
    while rooks != 0 {
        let to = if lowest(rooks) > king { king + 2 } else { king - 2 };
        if !is_attacked(position, king, us) && !is_attacked(position, (king + to) / 2, us) {
            push(list, king, to, KING);
        }
        rooks = pop_lowest(rooks);
    }
}

// Forsyth-Edwards notation. A malformed or impossible position fails an assertion.

fn parse_fen(fen: &[u8]) -> Position {
    let mut position = Position { pieces: [0; 6], colours: [0; 2], side: WHITE, castling: 0, en_passant: 0 };
    let board_end = field_end(fen, 0);
    let castling_end = field_end(fen, board_end + 3);
    assert!(castling_end + 1 < fen.len() && fen[board_end + 2] == b' ');
    parse_board(&mut position, &fen[0..board_end]);

    let side = fen[board_end + 1];
    assert!(side == b'w' || side == b'b');
    position.side = if side == b'w' { WHITE } else { BLACK };
    for i in board_end + 3..castling_end {
        position.castling |= castling_rook(fen[i]);
    }
    position.en_passant = parse_square(&fen[castling_end + 1..field_end(fen, castling_end + 1)]);
    validate(&position);
    position
}

fn field_end(fen: &[u8], start: usize) -> usize {
    let mut end = start;
    while end < fen.len() && fen[end] != b' ' {
        end += 1;
    }
    end
}

fn parse_board(position: &mut Position, text: &[u8]) {
    let (mut file, mut rank) = (0, 7);
    for i in 0..text.len() {
        match text[i] {
            b'/' => {
                assert!(file == 8 && rank > 0);
                (file, rank) = (0, rank - 1);
            }
            b'1'..=b'8' => file += (text[i] - b'0') as usize,
            _ => {
                let side = if text[i] < b'a' { WHITE } else { BLACK };
                place(position, side, piece_named(text[i] | 0x20), bit(8 * rank + file));
                file += 1;
            }
        }
    }
    assert!(file == 8 && rank == 0);
}

fn piece_named(letter: u8) -> usize {
    match letter {
        b'p' => PAWN,
        b'n' => KNIGHT,
        b'b' => BISHOP,
        b'r' => ROOK,
        b'q' => QUEEN,
        _ => {
            assert_eq!(letter, b'k');
            KING
        }
    }
}

fn castling_rook(letter: u8) -> u64 {
    match letter {
        b'Q' => bit(0),
        b'K' => bit(7),
        b'q' => bit(56),
        b'k' => bit(63),
        _ => {
            assert_eq!(letter, b'-');
            0
        }
    }
}

fn parse_square(text: &[u8]) -> u64 {
    if text.len() == 1 && text[0] == b'-' {
        return 0;
    }
    assert!(matches!(text, [b'a'..=b'h', b'1'..=b'8']));
    bit((8 * (text[1] - b'1') + (text[0] - b'a')) as usize)
}

fn validate(position: &Position) {
    for side in WHITE..=BLACK {
        let king = pieces_of(position, side, KING);
        let rooks = position.castling & home_rank(side);
        assert_eq!(king.count_ones(), 1);
        assert!(rooks == 0 || king == bit(56 * side + 4) && rooks & !pieces_of(position, side, ROOK) == 0);
    }
    let them = position.side ^ 1;
    assert!(forward(position.en_passant, them) & !pieces_of(position, them, PAWN) == 0);
    assert!(!in_check(position, them));
}
