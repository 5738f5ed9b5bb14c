use std::fs;
use std::time::Duration;

use tempfile::TempDir;

use super::*;

fn cache(limits: Limits) -> (Cache, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (Cache { root: folder.path().join("code"), build: system::build_id().unwrap(), limits }, folder)
}

fn path_of(cache: &Cache, key: Key) -> PathBuf {
    let (folder, name) = cache.place(key);
    folder.join(name)
}

fn keys_of_one_folder(cache: &Cache, count: usize) -> Vec<Key> {
    (0u32..).map(|number| cache.key(number)).filter(|key| key.to_string().starts_with('0')).take(count).collect()
}

#[test]
fn another_build_has_other_keys() {
    let (cache, _folder) = cache(FOLDER_LIMITS);
    let key = cache.key(1);
    assert_eq!(key, cache.key(1));
    assert_ne!(key, Cache { build: b"other", ..cache }.key(1));
}

#[test]
fn a_key_depends_on_every_byte_of_a_long_input() {
    let input = vec![0u8; 200_000];
    for place in [0, 65_527, 65_528, 131_072, 199_999] {
        let mut changed = input.clone();
        changed[place] = 1;
        assert_ne!(Key::of((&input, 1)), Key::of((&changed, 1)), "{place}");
    }
}

#[test]
fn a_damaged_or_misplaced_entry_is_a_miss_until_it_is_replaced() {
    let (cache, _folder) = cache(FOLDER_LIMITS);
    let [key, other] = [1, 2].map(|number| cache.key(number));
    cache.put(key, b"code");
    cache.put(other, b"more");
    let whole = fs::read(path_of(&cache, key)).unwrap();
    let cut = (0..whole.len()).map(|length| whole[..length].to_vec());
    let flipped = (0..whole.len()).map(|place| [&whole[..place], &[!whole[place]], &whole[place + 1..]].concat());
    for damaged in cut.chain(flipped).chain([fs::read(path_of(&cache, other)).unwrap()]) {
        fs::write(path_of(&cache, key), damaged).unwrap();
        assert_eq!(cache.get(key), None);
        cache.put(key, b"code");
        assert_eq!(cache.get(key).unwrap(), b"code");
    }
}

#[test]
#[cfg(unix)]
fn nothing_is_read_that_another_user_could_have_written() {
    use std::fs::Permissions;
    use std::os::unix::fs::{PermissionsExt, chown, symlink};

    let (cache, outer) = cache(FOLDER_LIMITS);
    let key = cache.key(1);
    cache.put(key, b"code");
    for (path, own_mode) in [(path_of(&cache, key), 0o600), (cache.place(key).0, 0o700)] {
        for shared in [0o020, 0o002] {
            fs::set_permissions(&path, Permissions::from_mode(own_mode | shared)).unwrap();
            assert_eq!(cache.get(key), None);
        }
        fs::set_permissions(&path, Permissions::from_mode(own_mode)).unwrap();
        // Only root can give a file away.
        if chown(&path, Some(65_534), None).is_ok() {
            assert_eq!(cache.get(key), None);
            chown(&path, Some(0), None).unwrap();
        }
        let moved = outer.path().join("moved");
        fs::rename(&path, &moved).unwrap();
        symlink(&moved, &path).unwrap();
        assert_eq!(cache.get(key), None);
        fs::remove_file(&path).unwrap();
        fs::rename(&moved, &path).unwrap();
        assert!(cache.get(key).is_some());
    }
}

#[test]
fn what_was_used_longest_ago_goes_first_and_foreign_files_stay() {
    for limits in [Limits { bytes: 3 * (Key::BYTES as u64 + 100), files: 99 }, Limits { bytes: 1 << 20, files: 3 }] {
        let (cache, _folder) = cache(limits);
        let keys = keys_of_one_folder(&cache, 4);
        for (&key, second) in keys[..3].iter().zip(1..) {
            cache.put(key, &[0; 100]);
            let file = fs::File::options().write(true).open(path_of(&cache, key)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(second)).unwrap();
        }
        let foreign = cache.place(keys[0]).0.join("notes.txt");
        fs::write(&foreign, vec![0; 2 << 20]).unwrap();
        cache.get(keys[0]).unwrap();
        cache.put(keys[3], &[0; 100]);
        assert_eq!(Vec::from_iter(keys.iter().map(|&key| cache.get(key).is_some())), [true, false, true, true]);
        assert!(foreign.exists());
    }
}

#[test]
fn readers_see_whole_entries_among_writers() {
    let (cache, _folder) = cache(FOLDER_LIMITS);
    let key = cache.key(1);
    let cache = &cache;
    std::thread::scope(|scope| {
        for writer in 0..4 {
            scope.spawn(move || {
                for _ in 0..20 {
                    cache.put(key, &[writer; 20_000]);
                    let read = cache.get(key).unwrap();
                    assert_eq!(read, [read[0]; 20_000]);
                }
            });
        }
    });
    assert_eq!(fs::read_dir(cache.place(key).0).unwrap().count(), 1);
}
