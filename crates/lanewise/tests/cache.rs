//! The cache of machine code, from one process to the next.

use crate::support::Folder;

/// Long enough for its code to be kept.
fn source() -> String {
    let steps = "h = rotate(h, 3u) + (h ^ seed);\n".repeat(1500);
    format!(
        "#include \"step.h\"
         constant int unused[2] = {{7, 8}}, table[2] = {{100, 200}};
         kernel void k(global int *out, uint seed) {{
             uint i = get_global_id(0), h = 0;
             {steps}
             out[i] = unused[0] - 7 + table[i & 1] + h + STEP + BIAS + get_local_id(0);
         }}"
    )
}

fn entries(folder: &Folder) -> Vec<std::path::PathBuf> {
    let inside = |path: std::path::PathBuf| path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    inside(folder.path("cache/code")).flat_map(inside).collect()
}

#[test]
fn code_is_reused_until_anything_that_shaped_it_changes() {
    let folder = Folder::with(&[("k.cl", &source()), ("step.h", "#define STEP 10")]);
    // Gives whether it compiled.
    let run = |cache: &str, options: &str, expected: [i32; 4]| {
        let done = folder.lanewise(&format!(
            "LANEWISE_CACHE={cache} LANEWISE_TRACE=time run k.cl --size 4 --set seed=0 --out y.bin {options}"
        ));
        assert_eq!(done.status, Some(0), "{}", done.errors);
        assert_eq!(folder.ints("y.bin"), expected);
        let compiled = done.errors.contains("vectorize");
        assert_eq!(done.errors.contains("unroll"), compiled, "the optimiser is spared too");
        compiled
    };
    let usual = "--build-options=-DBIAS=0 --group 1";
    assert!(run("off", usual, [110, 210, 110, 210]));
    assert!(entries(&folder).is_empty() && !folder.path("off").exists());
    assert!(run("cache", usual, [110, 210, 110, 210]));
    assert!(!run("cache", usual, [110, 210, 110, 210]));

    entries(&folder).iter().for_each(|entry| std::fs::write(entry, [0xcc; 99]).unwrap());
    assert!(run("cache", usual, [110, 210, 110, 210]));
    assert!(!run("cache", usual, [110, 210, 110, 210]));

    assert!(run("cache", "--build-options=-DBIAS=1 --group 1", [111, 211, 111, 211]));
    assert!(run("cache", "--build-options=-DBIAS=0 --group 2", [110, 211, 110, 211]));
    folder.write("step.h", "#define STEP 20");
    assert!(run("cache", usual, [120, 220, 120, 220]));
    // A file is in the way of the folder.
    assert!(run("k.cl", usual, [120, 220, 120, 220]));
}
