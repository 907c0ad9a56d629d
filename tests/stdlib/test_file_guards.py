import pytest
from support.calling import using

pytestmark = pytest.mark.anyio


async def every_attempt(user, path):
    await user.write_file(path="mine", content="x")
    return [
        await user.read_file(path=path),
        await user.file_exists(path=path),
        await user.list_files(path=path),
        await user.find_files(path=path),
        await user.search_files(pattern=".", path=path),
        await user.write_file(path=path, content="x"),
        await user.edit_file(path=path, old_text="e", new_text="x", replace_all=True),
        await user.move_file(source=path, destination="taken"),
        await user.move_file(source="mine", destination=path, overwrite=True),
        await user.delete_file(path=path, recursive=True),
        await user.download_file(url="http://127.0.0.1:1/", path=path),
    ]


@pytest.mark.parametrize("path", ["../out/a.txt", "x/../../out/a.txt", "door/a.txt", "{out}/a.txt"])
async def test_nothing_outside_the_working_directory_is_reached(user, project, tmp_path, path):
    (out := tmp_path / "out").mkdir()
    (out / "a.txt").write_text("private")
    (project.workdir / "door").symlink_to(out)
    for result in await every_attempt(user, path.format(out=out)):
        assert "outside the working directory" in result
    assert [each.read_text() for each in out.iterdir()] == ["private"]


async def test_a_link_to_outside_is_not_followed_but_can_be_deleted(user, project, tmp_path):
    (outside := tmp_path / "a.txt").write_text("private")
    (project.workdir / "link").symlink_to(outside)
    (project.workdir / "door").symlink_to(tmp_path)
    (project.workdir / "dangling").symlink_to(tmp_path / "new.txt")
    assert "outside" in await user.read_file(path="link")
    assert "outside" in await user.write_file(path="dangling", content="x")
    assert await user.search_files(pattern="private") == "No matches."
    assert await user.delete_file(path="door", recursive=True) == "Deleted door."
    assert outside.read_text() == "private"
    assert not (tmp_path / "new.txt").exists()


@pytest.mark.parametrize("path", [".git/config", ".GIT/config", "app/.Env.local", "alias"])
async def test_git_and_env_files_are_closed(user, put, project, path):
    files = [put(each, "private") for each in (".git/config", "app/.Env.local", ".env")]
    (project.workdir / "alias").symlink_to(".env")
    for result in await every_attempt(user, path):
        assert "is closed" in result
    assert [each.read_text() for each in files] == ["private"] * 3


async def test_closed_files_are_not_reached_through_their_folder(user, put):
    files = [put("app/deep/.env", "private"), put("lib/.git/config", "private")]
    put("app/.env.example", "KEY=")
    assert await user.search_files(pattern=".") == "app/.env.example:1: KEY="
    assert await user.list_files(path="lib", hidden=True) == "lib is empty."
    assert "holds app/deep/.env" in await user.delete_file(path="app", recursive=True)
    assert "holds lib/.git" in await user.move_file(source="lib", destination="other")
    assert "working directory itself" in await user.delete_file(path=".", recursive=True)
    assert all(each.exists() for each in files)


@pytest.mark.parametrize(
    "path", ["objects/user.md", "manifest.yml", "primitives/new.py", "Objects/new.md", "journal.db"]
)
async def test_the_environment_s_own_files_are_closed(project, model, path):
    async with using(project, model, workdir=project.root) as user:
        definitions = [project.root / "objects/user.md", project.root / "manifest.yml"]
        before = [each.read_text() for each in definitions]
        for result in await every_attempt(user, path):
            assert "belongs to the environment" in result
        assert await user.find_files() == "mine"
    assert [each.read_text() for each in definitions] == before
    assert not (project.root / "primitives/new.py").exists()


async def test_the_environment_cannot_be_moved_or_deleted_whole(project, model, tmp_path):
    async with using(project, model, workdir=tmp_path) as user:
        assert "own files" in await user.move_file(source="project", destination="loot")
        assert "own files" in await user.delete_file(path="project", recursive=True)
    assert (project.root / "objects/user.md").exists()


async def test_a_linked_folder_of_definitions_cannot_be_swapped(project, model, tmp_path):
    (project.root / "objects").rename(tmp_path / "kept")
    (project.root / "objects").symlink_to(tmp_path / "kept")
    async with using(project, model, workdir=project.root) as user:
        assert "is closed" in await user.delete_file(path="objects")
