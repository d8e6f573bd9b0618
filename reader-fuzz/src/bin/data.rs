//! `.npy` and CSV files. What is read as a slice must be saved and read back unchanged.

#![no_main]

use std::{fs, sync::LazyLock};
use swath_cli::data::{self, Array, Element};
use swath_reader_fuzz::{choices, seeds};
use tempfile::TempDir;

const TABLES: [&str; 8] = [
    "1\n2.5\n-3e2\n",
    "Prices\n\nday,x,\"y, net\"\r\n1,2,\"1,234.5\"\r\n2,0x10,inf\r\nTotal,4,5\r\n",
    "\u{feff}sep=;\nx;y\n1,5;1.234,5\n\u{2212}2;1 000\n",
    "# x\ty\nTRUE\t1\nfalse\t\n",
    "x|y||\n\"a\nb\"|1'000||\nn/a|12%||\n",
    "x\n1,5\n2,25\n\"\"\n",
    "# x y\n 1  2.5e+00\n 3 -4\n# end\n",
    ",0,1\n0,2023,2024\n",
];

/// In memory if it can be, since replacing a file waits for a disk.
static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).expect("there is a temporary folder")
});

libfuzzer_sys::fuzz_target!(init: seeds::plant(files), |input: &[u8]| read(input));

fn files() -> Vec<Vec<u8>> {
    let mut files = vec![seeds::read("examples/data.npy")];
    files.extend(TABLES.map(|table| table.as_bytes().to_vec()));
    files.push([0xfeff].into_iter().chain(TABLES[3].encode_utf16()).flat_map(u16::to_le_bytes).collect());
    for (dtype, is_fortran, shape) in [
        ("'|b1'", "False", "24,"),
        ("'>i2'", "True", "2, 3, 2"),
        ("'<u8'", "False", "1, 3"),
        ("'<c8'", "False", "3,"),
        ("[('a', '|u1'), ('', '|V1'), ('b', [('c', '>i2', (2,))])]", "True", "2, 2"),
    ] {
        let header = format!("{{'descr': {dtype}, 'fortran_order': {is_fortran}, 'shape': ({shape}), }}\n");
        files.push(
            [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &[1; 24]].concat(),
        );
    }
    files
}

fn read(input: &[u8]) {
    use Element::{Bool, F32, F64, I16, I64, U8, U64};
    let (mut choices, ending) = (choices(input), if input.starts_with(b"\x93") { "npy" } else { "csv" });
    let path = FOLDER.path().join("input").with_extension(ending);
    fs::write(&path, input).expect("the folder can be written");
    let mut source = path.display().to_string();
    if ending == "csv" {
        source += ["", ":1", ":2", ":x", ":Y"][choices.usize(..5)];
        source += ["", "", ":header=yes", ":header=no", ":sep= ", ":decimal=,"][choices.usize(..6)];
    }
    _ = data::header_of(&source);
    let cells = [("x".to_owned(), 0), ("y".to_owned(), 0)];
    let elements = [(data::Place { axes: vec![(2, 8)], ..Default::default() }, F64)];
    if let Ok(table) = data::load_table(&source, data::Cells::Records { cells: &cells, elements: &elements }) {
        let table = table.into_row_major();
        let count: usize = table.shape.iter().product();
        table.columns.iter().for_each(|(place, array)| assert_eq!(array.len(), count * place.width()));
    }
    if let Ok((shape, array)) = data::load_shaped(&source) {
        assert_eq!(shape.iter().product::<usize>(), array.len());
    }
    let element = [Bool, U8, I16, I64, U64, F32, F64][choices.usize(..7)];
    if let Ok(array) = data::load(&source, element)
        && !array.is_empty()
    {
        let copy = FOLDER.path().join(if choices.bool() { "copy.npy" } else { "copy.csv" });
        data::save(&[(&copy, &array)]).expect("the folder can be written");
        let texts = |array: Array| (0..array.len()).map(|index| array.text(index)).collect::<Vec<_>>();
        assert_eq!(data::load(&copy.display().to_string(), element).map(texts), Ok(texts(array)));
    }
}
