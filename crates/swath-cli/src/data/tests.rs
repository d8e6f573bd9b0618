use std::fs;

use super::*;

/// The values with spaces between them, or the message.
fn show(result: Result<Array, String>) -> String {
    result.map_or_else(|message| message, |array| (0..array.len()).map(|i| array.text(i)).collect::<Vec<_>>().join(" "))
}

#[track_caller]
fn check(result: Result<Array, String>, expected: Result<&str, &str>) {
    let (succeeded, shown) = (result.is_ok(), show(result));
    match expected {
        Ok(values) => assert_eq!(shown, values),
        Err(words) => assert!(!succeeded && shown.contains(words), "`{shown}` lacks `{words}`"),
    }
}

#[track_caller]
fn check_csv(text: impl AsRef<[u8]>, column: &str, expected: Result<&str, &str>) {
    let column = Some(column).filter(|column| !column.is_empty());
    check(decode(text.as_ref().to_vec(), Some(Format::Csv), column, Element::F64), expected);
}

#[track_caller]
fn check_literal(text: &str, element: Element, expected: Result<&str, &str>) {
    let mut array = Array::new(element);
    check(array.push_text(text).map(|()| array), expected);
}

fn read_npy(bytes: &[u8]) -> Result<Array, String> {
    npy::read(bytes).map(|(_, array)| array)
}

fn npy_file(version: u8, descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    with_header(version, &format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}   \n"), data)
}

fn with_header(version: u8, header: &str, data: &[u8]) -> Vec<u8> {
    let length = (header.len() as u32).to_le_bytes();
    [npy::MAGIC, &[version, 0], &length[..if version == 1 { 2 } else { 4 }], header.as_bytes(), data].concat()
}

#[test]
fn literals_are_exact() {
    check_literal("0xff", Element::U8, Ok("255"));
    check_literal("-0x80", Element::I8, Ok("-128"));
    check_literal("-2.5e3", Element::I16, Ok("-2500"));
    check_literal("1200e-2", Element::I16, Ok("12"));
    check_literal("9007199254740993.0", Element::I64, Ok("9007199254740993"));
    check_literal("18446744073709551615", Element::U64, Ok("18446744073709551615"));
    check_literal("1.00000005960464477539062500001", Element::F32, Ok("1.0000001"));
    check_literal("-0", Element::F32, Ok("-0.0"));
    check_literal("-inf", Element::F64, Ok("-inf"));
    check_literal("NaN", Element::F32, Ok("nan"));
    check_literal("-1.70141183460469231731687303715884105728e38", Element::I128, Ok(&i128::MIN.to_string()));
    check_literal(&format!("{}.0", u128::MAX), Element::U128, Ok(&u128::MAX.to_string()));
    check_literal("0.1", Element::F16, Ok("0.1"));
    check_literal("257", Element::Bf16, Ok("256.0"));
    check_literal("TRUE", Element::Bool, Ok("true"));
}

#[test]
fn literals_that_do_not_fit_are_refused() {
    check_literal("256", Element::U8, Err("out of range"));
    check_literal("-1", Element::U64, Err("out of range"));
    check_literal("1.8e38", Element::I128, Err("out of range"));
    check_literal("4e38", Element::U128, Err("out of range"));
    check_literal("65520", Element::F16, Err("out of range"));
    check_literal("1e39", Element::F32, Err("out of range"));
    check_literal("1e999999999999", Element::I64, Err("out of range"));
    for text in ["1.5", "nan", "1e-999999999999", "1.0000000000000000000001"] {
        check_literal(text, Element::I32, Err("not a whole number"));
    }
    for text in ["", "0x", "0x-1", "--1", "1e", "one"] {
        check_literal(text, Element::I32, Err("not a number"));
    }
    check_literal("2", Element::Bool, Err("not a bool"));
}

#[test]
fn conversion_names_the_value_that_does_not_fit() {
    check(Array::F64(vec![1.0, -3.0]).convert(Element::I8), Ok("1 -3"));
    check(Array::F64(vec![0.1, f64::INFINITY]).convert(Element::F32), Ok("0.1 inf"));
    check(Array::Bool(vec![true, false]).convert(Element::U16), Ok("1 0"));
    check(Array::F64(vec![1.0, 2.5]).convert(Element::I32), Err("at index 1, `2.5`"));
    check(Array::F64(vec![1e300]).convert(Element::F32), Err("out of range"));
    check(Array::F64(vec![2f64.powi(63)]).convert(Element::I64), Err("out of range"));
    check(Array::I64(vec![-1]).convert(Element::U64), Err("out of range"));
}

#[test]
fn npy_in_any_byte_order_version_and_rank() {
    for version in 1..=3 {
        check(read_npy(&npy_file(version, "'>i2'", "False", "(2,)", &[1, 0, 255, 254])), Ok("256 -2"));
    }
    check(read_npy(&npy_file(1, "'<f4'", "False", "()", &1.5f32.to_le_bytes())), Ok("1.5"));
    check(read_npy(&npy_file(1, "'>f2'", "False", "(2,)", &[0x2e, 0x66, 0xfc, 0])), Ok("0.1 -inf"));
    check(read_npy(&npy_file(1, "'|b1'", "False", "(2, 1)", &[1, 0])), Ok("true false"));
    check(read_npy(&npy_file(1, "'<u8'", "True", "(3, 0)", &[])), Ok(""));
    let column_major = [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11];
    check(read_npy(&npy_file(1, "'|u1'", "True", "(2, 3, 2)", &column_major)), Ok("0 1 2 3 4 5 6 7 8 9 10 11"));
}

#[test]
fn npy_headers_in_every_spelling() {
    for descr in ["'=f8'", "'f8'", "'d'", "'float64'", "\"|f8\"", "u'=d'"] {
        check(read_npy(&npy_file(1, descr, "False", "(1,)", &1.5f64.to_ne_bytes())), Ok("1.5"));
    }
    for (descr, values) in [("'u1'", "1 0"), ("'<B'", "1 0"), ("'?'", "true false"), ("'>b1'", "true false")] {
        check(read_npy(&npy_file(1, descr, "False", "(2L,)", &[1, 0])), Ok(values));
    }
    check(read_npy(&npy_file(1, "'>h'", "True", "(1L, 1L)", &[1, 0])), Ok("256"));
    let header = "{ \"shape\" : ( 2 , 1 , ),\n \"fortran_order\":False,\"descr\":\"i1\"}";
    check(read_npy(&with_header(1, header, &[255, 7])), Ok("-1 7"));
}

#[test]
fn npy_that_is_unsupported_or_damaged_is_refused() {
    let refused = |descr, shape, words| check(read_npy(&npy_file(2, descr, "False", shape, &[0; 8])), Err(words));
    refused("'<V2'", "(4,)", "bfloat16");
    refused("'<c8'", "(1,)", "complex");
    refused("'|O'", "(1,)", "pickled");
    refused("'<M8[ns]'", "(1,)", "dates");
    refused("'<U2'", "(1,)", "strings");
    refused("[('a', '<i8')]", "(1,)", "structured");
    refused("'<i4'", "(1000000000000,)", "cut short");
    refused("'<i4'", "(1,)", "more than one array");
    refused("'<i4'", "(4294967296, 4294967296)", "damaged");
    refused("'<i4'", "(-2,)", "damaged");
    refused("'<i4'", "(1 1,)", "damaged");
    refused("'<i4', 'descr': '<f4'", "(2,)", "damaged");
    refused("'<x4'", "(2,)", "unknown");
    let nested = "(".repeat(10_000);
    refused("'<i4'", &nested, "damaged");
    check(read_npy(b"\x93NUMPY\x02\x00\xff\xff\xff\xff"), Err("damaged"));
    let whole = npy_file(1, "'<i4'", "False", "(2,)", &[0; 8]);
    assert!((0..whole.len()).all(|length| npy::read(&whole[..length]).is_err()));
}

#[test]
fn csv_as_spreadsheets_save_it() {
    let utf16: Vec<u8> = "\u{feff}id\tx\r\n1\t1.5\r\n2\t-2\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [&[u8]; 13] = [
        b"id,x\n1,1.5\n2,-2",
        b"1,1.5\n2,-2",
        b"\xef\xbb\xbfid,x\r\n1,1.5\r\n2,-2\r\n",
        b"id,x\r1,1.5\r2,-2\r",
        b"id;x\n1;1,5\n2;-2\n",
        b"sep=;\nid;x\n1;1,5\n2;-2\n",
        b"\"id\",\"x\"\n\"a,\n\"\"b\"\"\",\"1,5\"\nc,\"-2\"\n",
        b"Sales, by day, 2024\n\nid;x\n1;1,5\n;\n\n2;-2\n",
        b"Report,,\nid,x,note\n1,1.5,\n2,-2,ok\n,,\n",
        b"Gr\xf6\xdfe, X \n1, 1.5 \n2, \"-2\"\n",
        b",x\n0,1.5\n1,-2\n",
        b"id,x,\n1,1.5,\n2,-2,\n",
        &utf16,
    ];
    for file in files {
        check_csv(file, "2", Ok("1.5 -2.0"));
        if !file.starts_with(b"1") {
            check_csv(file, "x", Ok("1.5 -2.0"));
        }
    }
}

#[test]
fn csv_as_numpy_and_pandas_write_it() {
    let files = [
        "1.000000000000000000e+00 1.500000000000000000e+00\n2.000000000000000000e+00 -2.000000000000000000e+00\n",
        "# run 7, \"final\"\n# id x\n1 1.5\n2 -2\n# 2 rows\n",
        "# id,x\n1,1.5\n#checked\n# 9,9\n2,-2\n",
        "Results of run 7\n  id     x\n   1   1.5\n   2  -2.0\n",
        "\"id\" \"x\"\n\"a b\" 1,5\n\"c\" -2\n",
        ",x,y\n0,1.5,\n1,-2.0,True\n",
    ];
    for file in files {
        check_csv(file, "2", Ok("1.5 -2.0"));
        check_csv(file, "", Err("columns; add one to the path"));
        check_csv(file, "x", if file.contains('x') { Ok("1.5 -2.0") } else { Err("no column `x`") });
    }
    check_csv("255 128 100\n12 200 255\n", "2", Ok("128.0 200.0"));
    check_csv("# my data\n1,5\n2,7\n3,9\n", "2", Ok("5.0 7.0 9.0"));
    check_csv(",0,1\n0,10,20\n1,40,50\n", "3", Ok("20.0 50.0"));
    check_csv(",ok\n0,True\n1,False\n", "ok", Ok("1.0 0.0"));
}

#[test]
fn csv_of_one_column_needs_no_selector() {
    for file in ["1.5\n-2\n", "x\n1.5\n\n-2\n", "x\n1,5\n-2\n", "Report 2024\n\nx\n1,5\n-2\n", "x,\n1.5,\n-2,\n"] {
        check_csv(file, "", Ok("1.5 -2.0"));
    }
    check_csv("0\n1\n2\n", "", Ok("0.0 1.0 2.0"));
    check_csv("Title\n\"\"\nx\n1\n", "", Ok("1.0"));
    check_csv("# made today\n# by a script\nx\n1\n", "", Ok("1.0"));
    check_csv("Title\nx\n1\n", "", Err("add `:x`"));
    check_csv("Title\nx\n1\n", "x", Ok("1.0"));
    check_csv("x\n", "", Ok(""));
    check_csv("x;y\n", "y", Ok(""));
    check_csv("x,y\n1,5\n", "", Err("`x`, `y`"));
}

#[test]
fn csv_title_is_skipped() {
    for title in [
        "A\nlong\ntitle\n",
        "x\n",
        "Sales, 2024\n\n",
        "Sales, net, EU, 2024\n",
        "x,,\n,,\n",
        "Group,,Other\n",
        "a, b, c\n\n",
    ] {
        for column in ["2", "x"] {
            check_csv(format!("{title}id,x,y\n1,5,6\n"), column, Ok("5.0"));
        }
    }
    check_csv("Sales, 2024\nid;x, net\n1;1,5\n2;-2\n", "2", Ok("1.5 -2.0"));
    check_csv("name,Week 1\nAnn,5\n", "2", Ok("5.0"));
    check_csv("Sales, by day\n\n1,5;7\n2,5;8\n", "1", Ok("1.5 2.5"));
    check_csv("Title\n\n1,5,6\n", "2", Ok("5.0"));
    check_csv("Samples,100\n\nid,x\n1,5\n", "x", Ok("5.0"));
    check_csv("Samples,100\nid,x\n1,5\n", "x", Err("row 1"));
    check_csv("Samples,100\nid,x\n1,5\n", "x:header=yes", Ok("5.0"));
}

#[test]
fn csv_first_row_that_may_be_header_or_data_needs_a_switch() {
    for (file, column, first, rest) in [
        ("x,pending,10\ny,5,20\nz,6,30\n", "3:", "10.0", "20.0 30.0"),
        ("0,1,2\n10,20,30\n40,50,60\n", "2:", "1.0", "20.0 50.0"),
        ("0\n1.5\n2.0\n", "", "0.0", "1.5 2.0"),
        ("city,2023,2024\nLyon,10,20\nGraz,1,2\n", "2:", "2023.0", "10.0 1.0"),
        ("Sales,,\ncity,2023,2024\nLyon,10,20\n", "2:", "2023.0", "10.0"),
        ("id,2023\n1,5\n", "2:", "2023.0", "5.0"),
        (",10,20\na,1,2\n", "2:", "10.0", "1.0"),
    ] {
        check_csv(file, column.trim_end_matches(':'), Err("if that is a header"));
        check_csv(file, &format!("{column}header=yes"), Ok(rest));
        check_csv(file, &format!("{column}header=no"), Ok(&format!("{first} {rest}")));
    }
    check_csv("town,2023,2024\nUlm,5,6\n", "2024", Ok("6.0"));
    check_csv("town,7\nUlm,5\n", "2:header=yes", Ok("5.0"));
    check_csv("a:b,c\n1,2\n", "a:b:header=yes", Ok("1.0"));
}

#[test]
fn csv_row_that_could_be_data_is_never_skipped() {
    for first in ["n/a", "12 kg", "$5", "about 12", "#N/A", "#DIV/0!", "\"\""] {
        check_csv(format!("{first}\n1\n2\n"), "", Err("row 1"));
        check_csv(format!("a,{first}\nb,1\nc,2\n"), "2", Err("row 1"));
        check_csv(format!("1\n{first}\n2\n"), "", Err("row 2"));
    }
    check_csv("a,1\nb,2,note\nc,3,note\n", "2", Err("row 1"));
    check_csv("name\nfoo\n\nbar\n", "", Err("row 2"));
    check_csv("a,1\nb,pending,note\nc,3,note\n", "2", Err("row 2"));
    check_csv("x\nabc\n1\n", "", Err("row 2"));
    check_csv("id,x\na,pending\nb,1\n", "2", Err("row 2"));
    check_csv("a,b\n1,20\n3,4\n", "20", Err("no column `20`"));
    check_csv("rank,x\n#1,5\n#2,7\n", "x", Ok("5.0 7.0"));
    check_csv("rank,x\n# 1,5\n# 2,7\n", "x", Err("row 2 may be a comment or data"));
    check_csv("# a,\"b\n1,2\n3,\"\n5,6\n7,8\n9,9\n", "1:sep=,", Err("row 1: a quote is never closed"));
}

#[test]
fn csv_cell_with_a_second_reading_needs_a_switch() {
    check_csv("tags,v\n1|2|3,10\n4|5|6,20\n", "2", Ok("10.0 20.0"));
    check_csv("1|2|3,10\n4|5|6,20\n", "2", Err("row 1 has two readings"));
    check_csv("1|2|3,10\n4|5|6,20\n", "2:sep=,", Ok("10.0 20.0"));
    check_csv("1,5 2,5\n3,5 4,5\n", "1", Err("row 1 has two readings"));
    check_csv("1,5 2,5\n3,5 4,5\n", "1:sep= ", Ok("1.5 3.5"));
    check_csv("Item 1,5\na|b 2,7\n", "2", Ok("5.0 7.0"));
    check_csv("255 128\n12\n", "", Err("row 1 has two readings"));
    check_csv("255 128 100\n12 200\n", "1", Err("row 1"));
    check_csv("price;name\n1,50 \u{20ac};a\n", "1", Err("row 2"));
    for file in ["x\n1,5\n2,25\n", "x\n1 500\n2 250\n"] {
        check_csv(file, "", Err("row 2 has two readings"));
        check_csv(file, "1", Err("row 2 has two readings"));
    }
    check_csv("Title\n1 500\n2 250\n", "2", Ok("500.0 250.0"));
    check_csv("x\n1,5\n2,25\n", "x", Ok("1.5 2.25"));
    check_csv("1,5\n2,25\n", "decimal=,", Ok("1.5 2.25"));
    check_csv("count\n12,345\n987\n1,234\n", "", Err("row 2, column `count`: `12,345` is ambiguous"));
    check_csv("count\n12,345\n987\n1,234\n", "decimal=.", Ok("12345.0 987.0 1234.0"));
    check_csv("count\n12,345\n987\n1,234\n", "count:decimal=,", Ok("12.345 987.0 1.234"));
    check_csv("a;x\n1;1.234\n", "x", Err("row 2, column `x`: `1.234` is ambiguous"));
    check_csv("a,x\n1,\"1,234\"\n", "x", Err("row 2, column `x`: `1,234` is ambiguous"));
}

#[test]
fn csv_grouping_follows_the_decimal_mark() {
    check_csv("a;x\n1;1.234,5\n2;2.000\n", "x", Ok("1234.5 2000.0"));
    check_csv("a,x\n1.5,\"1,234\"\n", "x", Ok("1234.0"));
    check_csv("a;x\n1;\u{2212}1\u{a0}234,5\n", "x", Ok("-1234.5"));
    check_csv("a,x\n1,1.234\n", "x", Ok("1.234"));
    check_csv("a;x\n1;1,234\n", "x", Ok("1.234"));
    for cell in ["1 23", "1 +23", "0 123", "1234 567", "1.2.3", "--1 234"] {
        check_csv(format!("a;x\n1;{cell}\n"), "x", Err("is not a number"));
    }
}

#[test]
fn csv_name_is_found_in_any_case_or_encoding() {
    check_csv(b"id;Gr\xf6\xdfe\n1;1,5\n", "Gr\u{f6}\u{df}e", Ok("1.5"));
    check_csv("id;GR\u{d6}SSE\n1;1,5\n", "Gr\u{f6}\u{df}e", Ok("1.5"));
    check_csv(b"x\0\n\x001\0\n\0", "", Err("row 1"));
}

#[test]
fn csv_errors_name_the_row() {
    check_csv("a,x\r\n\r\n1,2\r\n\r\n3,\r\n", "x", Err("row 5, column `x`: the cell is empty"));
    check_csv("x\n1\n\"\"\n2\n", "", Err("row 3, column `x`: the cell is empty"));
    check_csv("1,\n2,3\n4,5\n", "2", Err("row 1, column 2: the cell is empty"));
    check_csv("a,x\n1,2\n3,4,5\n", "x", Err("row 3 ends at column 3"));
    check_csv("a,x,b\n1,2,3\n4,5\n", "x", Err("row 3 ends at column 2"));
    check_csv("x,a\n1,\"b\n2,c\n", "x", Err("row 2: a quote is never closed"));
    check_csv("k,v\na,1\nb,3\nTotal,4\nMean,2\n", "2", Err("row 4: `Total`"));
    check_csv("k,l,v\na,b,1\n,Subtotal:,1\nc,d,2\n", "v", Err("row 3: `Subtotal`"));
    check_csv("k,v\na,1\nTotal sales,1\n", "v", Err("row 3"));
    check_csv("k,v\na,1\nmean,3\n", "v:totals=keep", Ok("1.0 3.0"));
    check_csv("a;x\n1;1,5\n2;2.5\n", "x", Err("row 3"));
    check_csv("x,x\n1,2\n", "x", Err("columns 1 and 2"));
    check_csv("a,b\n1,2\n", "c", Err("no column `c`"));
    check_csv("a,b\n1,2\n", "0", Err("no column `0`"));
    check_csv("\n\n", "", Err("empty"));
}

#[test]
fn saved_arrays_read_back() {
    let folder = tempfile::tempdir().unwrap();
    let arrays = [
        Array::F32(vec![1.234, -0.0, 1e-40, f32::NAN, f32::NEG_INFINITY]),
        Array::U64(vec![u64::MAX, 0]),
        Array::Bool(vec![true, false]),
    ];
    // Windows allows no colon in a name, but its paths have one anyway.
    let npy = if cfg!(windows) { "a.npy" } else { "a:b.npy" };
    for name in [npy, "out.csv"] {
        let path = folder.path().join(name);
        for array in &arrays {
            save(&[(&path, array)]).unwrap();
            check(load(path.to_str().unwrap(), array.element()), Ok(&show(Ok(array.clone()))));
        }
    }
    assert_eq!(header_of(folder.path().join(npy).to_str().unwrap()).unwrap().unwrap().element(), Element::Bool);
    assert!(save(&[(&folder.path().join("out.txt"), &arrays[0])]).is_err());
    assert!(save(&[(&folder.path().join("missing/out.npy"), &arrays[0])]).is_err());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn other_files_are_raw_bytes_only_for_u8() {
    check(decode(b"12\n".to_vec(), None, None, Element::U8), Ok("49 50 10"));
    check(decode(b"12\n".to_vec(), None, None, Element::I32), Ok("12"));
    check(decode(b"12\n".to_vec(), Some(Format::Csv), None, Element::U8), Ok("12"));
}

/// Searching the whole table for a decimal mark once for each column would take minutes.
#[test]
fn a_wide_table_takes_time_in_proportion_to_its_cells() {
    let row = vec!["7"; 40_000].join(",");
    assert_eq!(csv::read(format!("{row}\n{row}\n").as_bytes(), None, Columns::All, |_| Ok(())).unwrap(), [2, 40_000]);
}

#[test]
fn csv_of_any_pieces_gives_its_shape_or_an_error() {
    let pieces = "0 1 2 234 2023 1.5 - x é # \" , , ; | \t \n \n \n \r Total sep= n/a TRUE".split(' ').chain([" "; 3]);
    let (pieces, mut random) = (pieces.collect::<Vec<_>>(), fastrand::Rng::with_seed(1));
    let selectors = ["1", "2", "x", "", "header=yes", "2:header=no", "sep= ", "decimal=,"];
    for _ in 0..500 {
        let text: String = (0..random.usize(..16)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let (selector, mut array) = (selectors.get(random.usize(..12)).copied(), Array::new(Element::I64));
        if let Ok(shape) = csv::read(text.as_bytes(), selector, Columns::All, |literal| array.push_widening(literal)) {
            assert_eq!(shape.iter().product::<usize>(), array.len(), "{text:?}");
        }
    }
}
