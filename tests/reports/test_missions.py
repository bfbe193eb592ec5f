import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

import knotwise as kw

BOUNDS = (0, 4), (0, 2)


@pytest.fixture(autouse=True)
def closed():
    yield
    pyplot.close("all")


def test_a_task_s_letters_stand_in_their_regions_and_on_its_moves():
    task = kw.Task.in_order((1, 1.5, 0.3), (3, 0.5, 0.3), bounds=BOUNDS, name=r"$\bad{$")
    figure = kw.plot(task)
    figure.canvas.draw()
    regions, automaton = figure.axes
    assert [text.get_text() for text in regions.texts] == ["a", "b"]
    assert_allclose([t.get_position() for t in regions.texts], [(1, 1.5), (3, 0.5)], atol=0.02)
    assert [text.get_text() for text in automaton.texts] == ["", "0", "1", "2", "a", "b"]
    assert automaton.get_title("left") == task.name


def test_a_route_shows_its_path_and_obstacles():
    route = kw.plan([], start=(0.5, 1), goal=(3.5, 1), obstacles=[(2, 1.2, 0.5)], bounds=BOUNDS)
    (axes,) = kw.plot(route).axes
    assert_array_equal(axes.lines[0].get_xydata(), route.path)
    assert_array_equal(axes.images[0].get_array(), route.blocked.T)
    assert "for 0 tasks" in kw.report(route)
