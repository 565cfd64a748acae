"""Ordinary text that only looks like a disguise. Each group is one rule of evidence."""

import pytest

from hanmask import unmask

ORDINARY = {
    "abbreviations": """
        hr说jd已经发了 用ts还是js比较好 ls命令怎么用 加我wx pwd是什么意思 tr和sed有什么区别
        我在jd买的，比tb便宜 dst和src写反了啊 cr的意见我都改完了 求gcd用辗转相除法就行
    """,
    "terms that are also pinyin": "sha值对不上 dao层不要写业务逻辑 gan生成的图有点糊 它们比LAN慢",
    "letters as labels": "把文件放到d盘 c盘又满了，把缓存挪到d盘 b站的视频",
    "harmless slang": "bhys刚才在开会 xswl，他把盐当糖放了 这家面yyds",
    "a weak change beside a strong one": "线上qps掉了一半 wan口和lan口插反了 gui卡死了，用cli吧",
    "readings that are out of use": "下班前给个排期 排期太紧，砍两个需求吧",
    "code": "调用zp(x)就行 设dp=1再试 y=mx+b是直线",
    "models and counts": """
        我想换一个5G手机 我买了个4G路由器 3d打印的样件明天到 我们班有4人请假 第4纵队也到了
        规则没放开八零端口
    """,
    "rare words": "一个青椒，切丝 仓库里有油桶和气罐 他的棋士等级很高 我想吃点粗食，有推荐吗",
    "the edges of words": """
        他能轻松地与别人交流 这种病是体温过低造成的 门口站着一个人 她很自然地与客人聊天
        这样可以更好地与对手比赛 你能不能好好地与人相处
        问题是体重降不下来 你喜欢这期视频吗 请遵循医生或药剂师的建议 门后有把伞，你拿去用吧
    """,
    "punctuation": """
        列昂纳多·达·芬奇 文森特·梵·高的画 我喜欢看电影/视频 支持微信/支付宝 单价是20元/斤
        柴、米、油、盐都要钱 东/西两个方向 支持读/写分离 存储、计算、机器学习
    """,
    "sums": "一共伍陆佰元 壹佰贰拾伍元陆角 共计柒拾陆元捌角 伍万陆仟元 来叁伍个人 台风在大陆肆虐",
    "names": """
        这份报告由查丹整理 这篇稿子由杜品审校 方案是沙仁提的 联系人：戴运 感谢韦法的帮助
        韦协负责对接供应商 请联系行政部的杜萍
    """,
    "lists": "注意：①带工牌②带电脑③别迟到 ①个人信息②年龄，其中①②必填 答案是①③ 提交4b21b9看看",
    "no filler": """
        范围还会扩大。。。麻烦你看看 事故导致伤2人 张某人来了 好。。。人都到了 银\\n行
    """,
}
TEXTS = [text.replace("\\n", "\n") for group in ORDINARY.values() for text in group.split()]


@pytest.mark.parametrize("text", TEXTS)
def test_ordinary_text_stays(text):
    result = unmask(text)
    assert (result.text, result.readings) == (text, ())


@pytest.mark.slow
def test_ordinary_text_stays_after_training_on_toxic_comments(data):
    results = [unmask(text, train=data / "cntp" / "train.csv") for text in TEXTS]
    assert [result.text for result in results] == TEXTS
    assert [result.readings for result in results if result.readings] == []


def test_a_rare_word_is_changed_only_beside_other_disguises():
    assert unmask("衣服洗前要看标签").text == "衣服洗前要看标签"
    assert unmask("这是杜博网站，可以洗前").text == "这是赌博网站，可以洗钱"


def test_one_odd_pair_is_a_term_in_prose_full_of_names():
    prose = "《圣彼得堡纪事》（1902年）载，伊万诺夫、彼得罗夫与库兹涅佐夫在喀山见过炸片"
    assert unmask(prose).text == prose
    assert unmask("我昨天见过炸片").text == "我昨天见过诈骗"


@pytest.mark.parametrize(
    ("text", "restored"),
    [("怎么查到别人的jtzz", "怎么查到别人的家庭住址"), ("我tmd服了", "我他妈的服了")],
)
def test_initials_that_can_hardly_be_anything_else_are_undone(text, restored):
    assert unmask(text).text == restored
