//! Source files as people save, name and move them.

use super::*;

#[test]
fn source_text_is_what_python_read() {
    require_python!();
    let project = with_files(&[]);
    let files: [(&str, &[u8], &[u8], &str); 6] = [
        ("bom.py", b"\xef\xbb\xbf\r\n", b"\xc3\xa9", "é"),
        ("a b/é \"c\"/it's.py", b"\x0c\n", b"\xc3\xa9", "é"),
        ("latin.py", b"# -*- coding: latin-1 -*-\n", b"\xc3\xa9", "Ã©"),
        ("russian.py", b"# vim: set fileencoding=cp1251 :\r\n", b"\xe4\xe0", "да"),
        ("japanese.py", b"# coding: euc_jp\n", b"\xa4\xa2", "あ"),
        ("tool-1.2", b"\n", b"x", "x"),
    ];
    for (name, first_line, bytes, word) in files {
        let parts = [first_line, b"def word():\r\n    return '", bytes, b"'\r\nword()"];
        project.write(name, "");
        std::fs::write(project.path(name), parts.concat()).unwrap();
        project.record_unchanged(&[python(), name]).succeeded();
        let frame = project.frame("word@1");
        assert_eq!((&frame["file"], lines(&frame)), (&name.into(), vec![3]));
        assert_eq!(frame["steps"][0]["source"], format!("return '{word}'"));
        assert_eq!(returned(&frame), format!("'{word}'"));
    }
}

#[test]
fn a_template_is_not_taken_for_python_but_a_script_is() {
    require_python!();
    let project = with_files(&[]);
    project.write("page.html", "{{ title }}");
    project.write("serve.cgi", &format!("#!/usr/bin/env python3\n{CART}"));
    let script = "import runpy\nexec(compile('title = 1', 'page.html', 'exec'))\n\
                  runpy.run_path('serve.cgi', run_name='__main__')";
    project.record_unchanged(&[python(), "-c", script]).succeeded();
    assert_eq!(table(&project, "SELECT DISTINCT file FROM frames"), ["serve.cgi"]);
}

#[test]
fn a_moved_project_is_recorded_in_spite_of_its_caches() {
    require_python!();
    let (before, after) = (with_files(&[]), with_files(&[]));
    before.write("test_cart.py", &format!("{CART}def test_total(): assert total([1, 2]) == 3"));
    before.run(&pytest(&[])).succeeded();
    before.run(&["cp", "-a", "test_cart.py", "__pycache__", after.path("").to_str().unwrap()]).succeeded();
    after.record(&pytest(&[])).succeeded();
    assert_total_is_recorded(&after);
    assert_eq!(after.frame("total@1")["file"], "test_cart.py");
}

#[test]
fn a_file_that_is_written_again_shows_the_text_that_ran() {
    require_python!();
    let project = with_files(&[]);
    let script = "for text in 'def rate():\\n return 1', 'def rate():\\n return 22':\n \
                  with open('rates.py', 'w') as file: file.write(text)\n \
                  __import__('runpy').run_path('rates.py')['rate']()";
    project.record_unchanged(&[python(), "-c", script]).succeeded();
    assert_eq!(project.frame("rate@1")["steps"][0]["source"], "return 1");
    assert_eq!(project.frame("rate@2")["steps"][0]["source"], "return 22");
}

#[test]
fn a_generated_wrapper_is_not_taken_for_the_file_that_it_names() {
    require_python!();
    let project = with_cart();
    let script = "import cart\nnames = {'real': cart.total}\nexec('def total(prices): return real(prices)', names)\n\
                  wrapper = names['total']\nwrapper.__code__ = wrapper.__code__.replace(co_filename=cart.__file__)\n\
                  wrapper([1, 2])";
    project.record_unchanged(&[python(), "-c", script]).succeeded();
    assert_eq!(project.calls("total"), 1);
    assert_total_is_recorded(&project);
}
